"""Runs a notebook's cells in order, each as a step of the history."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from muslin_kernel import history
from muslin_kernel.errors import Failure
from muslin_kernel.notebooks import parameters, tracebacks
from muslin_kernel.notebooks.cells import Cell
from muslin_kernel.notebooks.endings import NotebookExit, SessionStopped
from muslin_kernel.notebooks.interpreter import Interpreter


@dataclass(frozen=True)
class Ending:
    exit_value: str | None = None
    failure: Failure | None = None
    # The failure's first words, without its traceback.
    cause: str | None = None
    stops_session: bool = False


def run(
    cells: list[Cell],
    interpreter: Interpreter,
    values: dict[str, Any],
    on_cell: Callable[[Cell, history.Step], None] = lambda *_: None,
) -> Ending:
    if not any(cell.holds_parameters for cell in cells):
        parameters.inject(values, interpreter.namespace)
    for cell in cells:
        with history.step(f"Cell {cell.number}", "Cell") as step:
            try:
                on_cell(cell, step)
                # `%%configure` has had its effect, or belongs to a called notebook, where Fabric passes over it.
                if not cell.is_blank and cell.magic != "configure":
                    interpreter.run(cell.text, cell.label, cell.language)
                if cell.holds_parameters:
                    parameters.inject(values, interpreter.namespace)
            except NotebookExit as ending:
                return Ending(exit_value=ending.value.encode(errors="backslashreplace").decode())
            except SessionStopped:
                return Ending(stops_session=True)
            except BaseException as error:
                step.failure = step.failure or tracebacks.failure(error)
                return Ending(failure=step.failure, cause=step.failure.message.partition("\n\nTraceback (")[0])
    return Ending()
