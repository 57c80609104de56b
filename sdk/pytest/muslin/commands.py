"""Finds and runs the binary."""

import functools
import importlib.metadata
import os
import subprocess
from pathlib import Path


class MuslinError(Exception):
    """A command or a request was refused, or a job failed."""


@functools.cache
def binary() -> Path:
    """The one that the variable `MUSLIN` names, or else the wheel's own."""
    if chosen := os.environ.get("MUSLIN"):
        return Path(chosen)
    for file in importlib.metadata.files("muslin") or []:
        if file.name in ("muslin", "muslin.exe"):
            return Path(file.locate()).resolve()
    raise MuslinError("the package has no binary; install it again, or set MUSLIN to one")


def execute(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([binary(), *arguments], capture_output=True, encoding="utf-8", check=False)


def output(*arguments: str | Path) -> str:
    done = execute(*arguments)
    if done.returncode != 0:
        raise MuslinError(done.stderr.strip())
    return done.stdout
