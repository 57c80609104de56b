"""One notebook runs another: on a thread of the same session, in a namespace of its own, as a step under its cell."""

import copy
import math
import threading
import time
import uuid
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from muslin_kernel import context, history
from muslin_kernel.errors import Failure, HostError, KernelError
from muslin_kernel.host import Item
from muslin_kernel.interrupting import raise_in
from muslin_kernel.notebooks import cells, checking, configuration, including, running, tracebacks
from muslin_kernel.notebooks.cells import Cell
from muslin_kernel.notebooks.interpreter import Interpreter
from muslin_kernel.notebooks.running import Ending

SECONDS_PER_CELL = 90
# A waiting thread can be interrupted only when it wakes.
SECONDS_BETWEEN_CHECKS = 0.05
# Far more than any real tree of calls, and far less than would exhaust the machine.
DEEPEST = 32
USE_ROOT = "useRootDefaultLakehouse"


class NotebookExecutionException(KernelError):
    """A called notebook has failed. It has that failure's code and hint."""

    @classmethod
    def of(cls, name: str, failure: Failure) -> "NotebookExecutionException":
        first, _, rest = failure.message.partition("\n")
        error = cls(f"the notebook `{name}` failed: {first}\n{indent(rest, '  ')}".rstrip(), failure.hint)
        error.code = failure.code
        return error


class Abandoned(BaseException):
    """Raised in a called notebook's thread when its caller has given up."""


@dataclass(frozen=True)
class Call:
    name: str
    path: str
    arguments: dict[str, Any]
    workspace: str
    seconds_per_cell: float

    def __post_init__(self) -> None:
        if not isinstance(self.arguments, dict) or not all(isinstance(name, str) for name in self.arguments):
            raise KernelError(f"the arguments of `{self.name}` must be a dictionary of names and values")
        if not isinstance(self.seconds_per_cell, int | float) or self.seconds_per_cell < 0:
            raise KernelError(f"the time limit of `{self.name}` must be a number of seconds")

    def run(self, overdue: "Future[Failure] | None" = None) -> str:
        """Returns the exit value. If `overdue` gets a result, the call fails with that."""
        with history.step(self.name, "Notebook") as step:
            notebook = cells.find(self.path, cells.known_workspace(self.workspace))
            values = copy.deepcopy(self.arguments)
            if str(values.pop(USE_ROOT, False)).lower() != "true":
                require_same_lakehouse(notebook)
            if len(context.runs()) - len(context.session().runs) >= DEEPEST:
                raise KernelError(f"`{notebook.name}` is called more than {DEEPEST} notebooks deep")
            ending = Child(notebook, values).follow(self.seconds_per_cell or math.inf, overdue)
            step.failure = ending.failure or (stopped_session() if ending.stops_session else None)
            if step.failure:
                raise NotebookExecutionException.of(notebook.name, step.failure)
            return ending.exit_value or ""


def stopped_session() -> Failure:
    hint = "end a called notebook with `notebookutils.notebook.exit`"
    return Failure("SessionStopped", "it stopped the session, which its caller still needs", hint)


def require_same_lakehouse(notebook: Item) -> None:
    current = context.session()
    if not (wanted := configuration.attached(notebook).lakehouse):
        return
    try:
        is_same = configuration.resolve("Lakehouse", wanted) == current.default_lakehouse
    except HostError:
        # If both are missing, only what uses one fails.
        is_same = current.missing_lakehouse is not None
    if not is_same:
        theirs = wanted["name"] or wanted["id"]
        ours = f"`{current.default_lakehouse.name}`" if current.default_lakehouse else "none"
        raise NotebookExecutionException(
            f"the default lakehouse of `{notebook.name}` is `{theirs}`, and its caller has {ours}",
            f'attach the same one to both, or pass the argument `"{USE_ROOT}": True`',
        )


class Child:
    def __init__(self, notebook: Item, values: dict[str, Any]) -> None:
        self.notebook, self.values = notebook, values
        self.ending: Future[Ending] = Future()
        self.thread = threading.Thread(target=copy_context().run, args=[self.work], daemon=True)
        self.current: tuple[Cell, history.Step, float] | None = None
        self.abandonment: Failure | None = None

    def work(self) -> None:
        notebook = self.notebook
        including.entered.set(())
        run = context.Run(str(uuid.uuid4()), notebook.id, notebook.name, notebook.type, notebook.workspace_id)
        try:
            with context.called(run):
                code = cells.of(notebook)
                checking.check(code, notebook.properties["usesSpark"])
                ending = running.run(code, Interpreter(notebook.properties["usesSpark"]), self.values, self.begin)
        except BaseException as error:
            ending = Ending(failure=tracebacks.failure(error))
        self.ending.set_result(ending)

    def begin(self, cell: Cell, step: history.Step) -> None:
        # A bare `except` may have swallowed the interruption.
        if self.abandonment:
            raise Abandoned
        self.current = cell, step, time.monotonic()

    def follow(self, seconds: float, overdue: "Future[Failure] | None") -> Ending:
        failure = Failure("Cancelled", "its caller was interrupted")
        self.thread.start()
        try:
            while not wait([self.ending], SECONDS_BETWEEN_CHECKS).done:
                if late := (overdue.result() if overdue and overdue.done() else self.lateness(seconds)):
                    return Ending(failure=(failure := late))
            return self.ending.result()
        finally:
            if not self.ending.done():
                self.abandon(failure)

    def lateness(self, seconds: float) -> Failure | None:
        if not (current := self.current) or time.monotonic() - current[2] <= seconds:
            return None
        hint = "allow more with the second argument of `run`, or an activity's `timeoutPerCellInSeconds`"
        return Failure("NotebookTimeout", f"{current[0].label} timed out after {seconds:g} s", hint)

    def abandon(self, failure: Failure) -> None:
        """The thread stops at its next line of Python. A call that blocks it is not waited for."""
        self.abandonment = failure
        if self.current:
            self.current[1].failure = failure
            self.current[1].end()
        raise_in(self.thread.ident or 0, Abandoned)
