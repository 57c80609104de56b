"""The job of a notebook."""

from muslin_kernel import history
from muslin_kernel.configuring import configure
from muslin_kernel.context import session
from muslin_kernel.notebooks.interpreter import Interpreter
from muslin_kernel.work import Order, Outcome


def work(order: Order) -> Outcome:
    job = session().runs[0]
    notebook = session().host.find("Notebook", job.item_id)
    attached = notebook.properties["metadata"].get("dependencies", {}).get("lakehouse") or {}
    lakehouse = {"id": attached.get("default_lakehouse"), "workspaceId": attached.get("default_lakehouse_workspace_id")}
    configure(lakehouse if lakehouse["id"] else None, None, {})
    interpreter = Interpreter(with_spark=notebook.properties["usesSpark"])
    for cell in notebook.properties["cells"]:
        with history.step(f"Cell {cell['number']}", "Cell"):
            interpreter.run(cell["text"], f"{notebook.name}, cell {cell['number']}")
    return Outcome()
