"""The processes that descend from this one."""

import ctypes
import os
import signal
import sys
from contextlib import suppress

import psutil

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, even a daemon then stays a descendant."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def resident_mb() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total >> 20


def kill(leader: int) -> None:
    """Kills the leader's group and every descendant, without waiting for them to go."""
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    killed: set[psutil.Process] = set()
    # One may have forked since it was listed.
    while living := set(psutil.Process().children(recursive=True)) - killed:
        for process in living:
            with suppress(psutil.Error):
                process.kill()
        killed |= living


def reap() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()
