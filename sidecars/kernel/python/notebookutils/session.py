"""Ends the session, or forgets the notebook's variables."""

from typing import NoReturn

from muslin_kernel.notebooks.endings import SessionStopped
from muslin_kernel.notebooks.interpreter import restart_python
from notebookutils._help import helper

help = helper(__name__)


def stop(detach: bool = True) -> NoReturn:
    """No later code runs, and the run succeeds."""
    raise SessionStopped


def restartPython() -> None:
    """The next cell starts without the notebook's variables. Spark goes on."""
    restart_python()
