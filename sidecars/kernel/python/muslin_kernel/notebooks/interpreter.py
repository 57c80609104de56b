"""Runs pieces of code, one after another, in one namespace. Each thread may have an interpreter of its own."""

import importlib
from contextvars import ContextVar
from typing import Any

from muslin_kernel.errors import KernelError
from muslin_kernel.notebooks import magics, shell

_running: ContextVar["Interpreter | None"] = ContextVar("running", default=None)


class Interpreter:
    def __init__(self, with_spark: bool) -> None:
        self._shell = shell.create()
        self._magics = magics.Magics(self._shell, with_spark)
        self._magics.install()
        self.namespace: dict[str, Any] = self._shell.user_ns
        # IPython's own two ask a front end to close.
        del self.namespace["exit"], self.namespace["quit"]
        self.namespace.update(magics.NAMES, **(magics.spark_names() if with_spark else {}))
        self._at_first = dict(self.namespace)
        self.restarts = False

    def run(self, code: str, label: str, language: str = "python") -> None:
        """Tracebacks name the code by `label`. What it prints and displays goes to the thread's listener.

        Python may hold IPython's syntax and Fabric's magics, and its last expression is displayed. The code's own
        exception is raised, for `tracebacks.failure` to word.
        """
        token = _running.set(self)
        try:
            self._magics.run_cell(code, label, language)
            self._shell.events.trigger("post_execute")
        finally:
            _running.reset(token)
            if self.restarts:
                self.restarts = False
                self.namespace.clear()
                self.namespace.update(self._at_first)
                importlib.invalidate_caches()


def restart_python() -> None:
    """When the running cell ends, its notebook's variables are forgotten. Spark goes on."""
    if (running := _running.get()) is None:
        raise KernelError("Python can be restarted only from a cell of a running notebook", "restart the kernel")
    running.restarts = True
