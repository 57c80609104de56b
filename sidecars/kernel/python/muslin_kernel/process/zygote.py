"""The program that the host starts. For each job that it is handed, it forks a supervisor."""

import os
import signal
import socket
import traceback
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from muslin_kernel.process import preloading, supervisor
from muslin_kernel.process.frames import Channel, receive_channel


@dataclass(frozen=True)
class Mailbox:
    """Passes channels on to a running job's worker."""

    principal_id: str
    socket: socket.socket

    def is_open(self) -> bool:
        try:
            return bool(self.socket.recv(1))
        except OSError as error:
            return isinstance(error, BlockingIOError)


def serve() -> None:
    host = Channel(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    mailboxes: dict[str, Mailbox] = {}
    while received := receive_channel(host.socket):
        first, channel = received
        handover = host.receive(first)
        host.socket.sendall(b"\0")
        for ended in [job for job, mailbox in mailboxes.items() if not mailbox.is_open()]:
            mailboxes.pop(ended).socket.close()
        if "ask" in handover["greeting"]:
            pass_on(handover, channel, mailboxes)
        else:
            fork(handover, channel, mailboxes, host)
        channel.close()
    # Taking Spark's libraries apart would only keep `muslin run` waiting.
    os._exit(0)


def pass_on(handover: dict[str, Any], channel: Channel, mailboxes: dict[str, Mailbox]) -> None:
    """A session runs code with its owner's rights, so for anybody else the channel just ends."""
    mailbox = mailboxes.get(handover["greeting"]["ask"])
    if mailbox and mailbox.principal_id == handover["host"]["principal"]["id"]:
        with suppress(OSError):
            socket.send_fds(mailbox.socket, [b"\0"], [channel.socket.fileno()])


def fork(handover: dict[str, Any], channel: Channel, mailboxes: dict[str, Mailbox], host: Channel) -> None:
    preloading.load(spark=handover["greeting"]["usesSpark"])
    ours, theirs = socket.socketpair()
    ours.setblocking(False)
    mailboxes[handover["greeting"]["runs"][0]["id"]] = Mailbox(handover["host"]["principal"]["id"], ours)
    if os.fork() == 0:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for inherited in [host.socket, *(mailbox.socket for mailbox in mailboxes.values())]:
                inherited.close()
            supervisor.supervise(handover, channel, theirs)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    theirs.close()
