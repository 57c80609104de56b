"""A notebook's built-in resources, which its definition holds under `Resources/builtin`, as a folder for the run."""

import base64
import importlib
import re
import threading
from contextlib import suppress
from pathlib import Path

from muslin_kernel import mounting, operations
from muslin_kernel.context import Run, runs, session
from muslin_kernel.errors import KernelError

MENTION = re.compile(r"\bbuiltin\b")

_turn = threading.Lock()


def unpacked(run: Run) -> Path:
    """The folder that holds `builtin`. It is a copy, which ends with the session."""
    folder = session().scratch.resolve() / "resources" / run.item_id
    with _turn:
        if not folder.exists():
            address = f"/v1/workspaces/{run.workspace_id}/items/{run.item_id}/getDefinition"
            parts = operations.call("POST", address)["definition"]["parts"]
            (folder / "builtin").mkdir(parents=True)
            for part in parts:
                if part["path"].startswith("Resources/builtin/"):
                    file = folder / part["path"].removeprefix("Resources/")
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(base64.b64decode(part["payload"]))
    return folder


def of_running_notebook() -> str:
    """`notebookutils.nbResPath`."""
    if not (chain := runs()) or chain[0].type != "Notebook":
        raise KernelError("`nbResPath` needs a notebook's resources, and this session is no notebook's")
    return str(unpacked(chain[0]))


def provide_for(code: str) -> None:
    """Puts the job's own in the working folder. Few notebooks have any, so only those that name them wait for it."""
    if MENTION.search(code) and (chain := session().runs) and chain[0].type == "Notebook":
        with suppress(FileExistsError):
            (mounting.working_folder() / "builtin").symlink_to(unpacked(chain[0]) / "builtin")
            importlib.invalidate_caches()
