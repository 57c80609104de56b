"""A worker that is a new Python, for libraries that replace what the zygote has imported."""

import json
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from muslin_kernel.process.frames import Channel


class Afresh(BaseException):
    """Has the job begin again, with these folders before the kernel's packages."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders


def work(handover: dict[str, Any], supervisor: Channel, mailbox: socket.socket, scratch: Path) -> None:
    # The handover holds a token, so it is neither an argument nor a file with a name.
    with tempfile.TemporaryFile("w+") as file:
        json.dump(handover, file)
        file.seek(0)
        descriptors = [file.fileno(), supervisor.socket.fileno(), mailbox.fileno()]
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        path = os.pathsep.join([os.environ["PYTHONPATH"], *handover["greeting"]["afresh"]])
        command = [sys.executable, "-P", "-c", f"from {__name__} import resume; resume()", scratch]
        os.execve(sys.executable, [*map(str, command + descriptors)], {**os.environ, "PYTHONPATH": path})


def resume() -> None:
    # That module imports this one.
    from muslin_kernel.process import worker

    handed, *sockets = map(int, sys.argv[2:])
    with os.fdopen(handed) as file:
        handover = json.load(file)
    for descriptor in sockets:
        os.set_inheritable(descriptor, False)
    supervisor, mailbox = (socket.socket(fileno=descriptor) for descriptor in sockets)
    worker.work(handover, Channel(supervisor), mailbox, Path(sys.argv[1]))
