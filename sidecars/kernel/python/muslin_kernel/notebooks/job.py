"""The job of a notebook."""

from muslin_kernel.context import session
from muslin_kernel.notebooks import cells, checking, commands, configuration, parameters, running
from muslin_kernel.notebooks.interpreter import Interpreter
from muslin_kernel.work import Order, Outcome


def work(order: Order) -> Outcome:
    notebook = cells.find(session().runs[0].item_id)
    code, values = cells.of(notebook), parameters.of_job(order.details["parameters"])
    checking.check(code, notebook.properties["usesSpark"])
    chosen = configuration.of_job(notebook, code, values, order.details.get("executionData") or {})
    chosen.apply()
    commands.install_ahead(code)
    ending = running.run(code, Interpreter(notebook.properties["usesSpark"]), values)
    return Outcome({"returnValue": ending.exit_value, "cause": ending.cause}, ending.failure)
