"""A session answers its callers until it has been idle for too long. A shared one has a REPL for each holder."""

import re
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from muslin_kernel import applications, history
from muslin_kernel.context import session
from muslin_kernel.errors import Failure, KernelError
from muslin_kernel.livy import results
from muslin_kernel.livy.repl import NotFound, Repl
from muslin_kernel.process.frames import Channel
from muslin_kernel.spark.session import spark
from muslin_kernel.work import Order, Outcome

IDLE_SETTINGS = ["spark.livy.session.idle.timeout", "livy.server.session.timeout"]
DURATION = re.compile(r"\s*(\d+)\s*(ms|s|m|min|h|d|)\s*")
SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
# How long a shared session waits for a REPL, when it has none.
VACANT_SECONDS = 30
# A poll waits this long for its statement, which saves the client a pause of its own.
POLL_SECONDS = 0.5


def work(order: Order) -> Outcome:
    # The REPL that has asked for a shared session is not its caller.
    del session().runs[1:]
    applications.prepare(order.details["application"])
    with history.step("Start", "Livy"):
        livy = Livy(order.details)
        spark()
    for target in (lambda: livy.listen(order.callers), livy.end_when_idle):
        threading.Thread(target=target, daemon=True).start()
    livy.own.serve()
    return Outcome()


def idle_seconds(conf: dict[str, str]) -> float:
    text = next((conf[name] for name in IDLE_SETTINGS if name in conf), "20m")
    if not (found := DURATION.fullmatch(text)):
        raise KernelError(f"the idle timeout `{text}` is no duration", "write it as `90s`, `30m` or `2h`")
    return int(found[1]) * SECONDS[found[2]]


def whole_number(conf: dict[str, str], name: str, default: int) -> int:
    if not (text := conf.get(name, str(default))).isdecimal() or not int(text):
        raise KernelError(f"`{name}` must be a positive whole number")
    return int(text)


class Livy:
    def __init__(self, details: dict[str, Any]) -> None:
        self.details, conf = details, session().spark_settings
        self.timeout, self.room = idle_seconds(conf), whole_number(conf, "spark.highConcurrency.max", 5)
        self.most_rows = whole_number(conf, results.ROWS_SETTING, results.MOST_ROWS)
        # A shared session gives it no statements.
        self.own = self.new_repl(None)
        self.held: dict[str, tuple[Repl, Channel]] = {}
        self._turn = threading.Lock()
        self.touch()

    def new_repl(self, name: str | None) -> Repl:
        return Repl(name, self.details["kind"] or "pyspark", self.most_rows, self.touch)

    def touch(self) -> None:
        self.used = time.monotonic()

    def end_when_idle(self) -> None:
        while True:
            time.sleep(min(1, self.timeout))
            with self._turn:
                is_vacant = self.details["isShared"] and not self.held
                is_busy = self.own.is_busy or any(repl.is_busy for repl, _ in self.held.values())
            if not is_busy and time.monotonic() - self.used > (VACANT_SECONDS if is_vacant else self.timeout):
                return self.own.close()

    def listen(self, callers: Iterator[Channel]) -> None:
        for caller in callers:
            threading.Thread(target=self.converse, args=[caller], daemon=True).start()

    def converse(self, caller: Channel) -> None:
        with caller.socket, suppress(ConnectionError):
            if (question := caller.receive()) is None:
                return
            if question["verb"] == "acquire":
                return self.lend(caller, question["repl"], question["application"])
            try:
                caller.send({"content": self.answer(question), "secrets": history.hidden()})
            except KernelError as error:
                caller.send({"error": asdict(Failure.of(error))})

    def answer(self, question: dict[str, Any]) -> Any:
        if question["verb"] == "state":
            return "busy" if self.own.is_busy else "idle"
        repl = self.own
        if name := question["repl"]:
            if not (held := self.held.get(name)):
                raise NotFound(f"the session has no REPL `{name}`")
            repl = held[0]
        match question["verb"]:
            case "create":
                self.touch()
                return repl.submit(question["body"]).shown()
            case "list":
                return {"total_statements": len(repl.statements), "statements": [s.shown() for s in repl.statements]}
            case "get":
                (statement := repl.statement(question["statement"])).ended.wait(POLL_SECONDS)
                return statement.shown()
            case "cancel":
                repl.cancel(repl.statement(question["statement"]))
                return {"msg": "canceled"}
        self.touch()
        return {}

    def lend(self, holder: Channel, name: str, application: dict[str, Any]) -> None:
        """A REPL, until the holder hangs up."""
        repl = self.new_repl(name)
        with self._turn:
            # A holder says nothing more, so one that can be read has gone.
            gone, _, _ = select.select([channel.socket for _, channel in self.held.values()], [], [], 0)
            if fits := len(self.held) - len(gone) < self.room and application == self.details["application"]:
                self.held[name] = repl, holder
        if not fits:
            return holder.send({"content": False})
        try:
            self.touch()
            threading.Thread(target=self.serve_for, args=[repl, holder], daemon=True).start()
            holder.send({"content": True})
            holder.receive()
        finally:
            with self._turn:
                del self.held[name]
            repl.close()
            self.touch()

    def serve_for(self, repl: Repl, holder: Channel) -> None:
        try:
            repl.serve()
        finally:
            # If its own code has stopped it, this tells the holder.
            with suppress(OSError):
                holder.socket.shutdown(socket.SHUT_RDWR)
