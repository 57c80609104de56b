"""Watches one run from outside its process, where no cell can hold it up.

It passes the worker's events on, with whatever native code and subprocesses print, and enforces the limits. The worker
waits for each event to be acknowledged, which keeps the two kinds of output in order.

Invariant: however the run ends, all its processes are killed before the job is told.
"""

import os
import select
import shutil
import signal
import socket
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from muslin_kernel.errors import Failure, KernelError
from muslin_kernel.history import Event
from muslin_kernel.output import LONGEST_LINE
from muslin_kernel.process import afresh, family, worker
from muslin_kernel.process.frames import Channel
from muslin_kernel.settings import Settings

# Each look at the memory lists the machine's processes.
SECONDS_BETWEEN_CHECKS = 0.25


def supervise(handover: dict[str, Any], plugin: Channel, mailbox: socket.socket) -> None:
    try:
        settings = Settings.read(handover["host"]["settings"])
    except KernelError as error:
        return plugin.send(failed(Failure.of(error)))
    os.setsid()
    family.adopt_orphans()
    scratch = Path(tempfile.mkdtemp(prefix="muslin-kernel-"))
    (ours, theirs), (printed, printing) = socket.socketpair(), os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()
            family.end_with_parent()
            plugin.close()
            ours.close()
            os.dup2(printing, 1)
            os.dup2(printing, 2)
            work = afresh.work if "afresh" in handover["greeting"] else worker.work
            work(handover, Channel(theirs), mailbox, scratch)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for inherited in (theirs, mailbox):
        inherited.close()
    os.close(printing)
    watch = Watch(pid, Channel(ours), printed, plugin, settings)
    with suppress(ConnectionError):
        try:
            ending = watch.follow()
        finally:
            family.kill(pid)
        watch.pass_printing(is_final=True)
        plugin.send(ending)
    family.reap()
    shutil.rmtree(scratch, ignore_errors=True)


def failed(failure: Failure) -> Event:
    return {"finished": {"error": asdict(failure)}}


class Watch:
    def __init__(self, pid: int, events: Channel, printed: int, plugin: Channel, settings: Settings) -> None:
        self.pid, self.events, self.printed, self.plugin, self.settings = pid, events, printed, plugin, settings
        self.unended, self.began = b"", time.monotonic()
        self.sources = [plugin.socket.fileno(), events.socket.fileno(), printed]
        os.set_blocking(printed, False)

    def follow(self) -> Event:
        """Returns the last event. Raises `ConnectionError` if the job has been cancelled or the host has died."""
        checked = self.began
        while True:
            ready, _, _ = select.select(self.sources, [], [], SECONDS_BETWEEN_CHECKS)
            if self.plugin.socket.fileno() in ready:
                raise ConnectionAbortedError
            self.pass_printing()
            if self.events.socket.fileno() in ready:
                if (event := self.events.receive()) is None:
                    self.sources.remove(self.events.socket.fileno())
                elif "finished" in event:
                    return dict(event)
                else:
                    self.pass_printing(is_final="ended" in event)
                    self.plugin.send(event)
                    with suppress(ConnectionError):
                        self.events.socket.sendall(b"\0")
            if time.monotonic() >= checked + SECONDS_BETWEEN_CHECKS:
                checked = time.monotonic()
                if failure := self.crash() or self.excess():
                    return failed(failure)

    def pass_printing(self, is_final: bool = False) -> None:
        with suppress(BlockingIOError):
            more = os.read(self.printed, LONGEST_LINE)
            self.unended += more
            if not more and self.printed in self.sources:
                self.sources.remove(self.printed)
        end = len(self.unended) if is_final or len(self.unended) > LONGEST_LINE else self.unended.rfind(b"\n") + 1
        if end:
            text, self.unended = self.unended[:end].decode(errors="replace"), self.unended[end:]
            self.plugin.send({"printed": {"step": None, "text": text.removesuffix("\n") + "\n"}})

    def crash(self) -> Failure | None:
        ended, status = os.waitpid(self.pid, os.WNOHANG)
        if not ended:
            return None
        code = os.waitstatus_to_exitcode(status)
        how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code} ({signal.strsignal(-code)})"
        return Failure("KernelCrashed", f"the kernel's process {how}")

    def excess(self) -> Failure | None:
        seconds, megabytes = self.settings.time_limit_seconds, self.settings.memory_limit_mb
        hint = "to allow more, set `{}` under [sidecars.kernel] in muslin.toml".format
        if time.monotonic() - self.began > seconds:
            return Failure("TimeLimitExceeded", f"the run took more than {seconds} s", hint("time_limit_seconds"))
        if family.resident_mb() > megabytes:
            return Failure("MemoryLimitExceeded", f"the run used more than {megabytes} MB", hint("memory_limit_mb"))
        return None
