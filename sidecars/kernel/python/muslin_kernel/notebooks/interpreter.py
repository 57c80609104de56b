"""Runs pieces of code, one after another, in one namespace."""

from typing import Any


class Interpreter:
    def __init__(self, with_spark: bool) -> None:
        self.namespace: dict[str, Any] = {"__name__": "__main__"}
        if with_spark:
            from muslin_kernel.spark.session import predefined

            self.namespace.update(predefined())

    def run(self, code: str, label: str) -> None:
        """Tracebacks name the code by `label`. What it prints and displays goes to the thread's listener."""
        exec(compile(code, label, "exec"), self.namespace)
