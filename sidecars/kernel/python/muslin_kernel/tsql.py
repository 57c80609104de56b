"""`%%tsql` and `%tsql`."""

import argparse
import re
import shlex
from contextlib import nullcontext
from typing import Any

from muslin_kernel.context import runs, session
from muslin_kernel.errors import KernelError
from notebookutils.data import Connection, connect_to_artifact

USAGE = "it takes `-artifact NAME`, `-type TYPE`, `-workspace NAME`, `-bind VARIABLE` and `-session`"
VARIABLE = re.compile(r"\{(\w+)\}")

# The one that `-session` has opened.
_kept: list[Connection] = []


def run_magic(line: str, cell: str, namespace: dict[str, Any]) -> Any:
    """Returns a pandas frame, a list of them if there are several results, or None."""
    options = read(line)
    # As on Fabric, a variable becomes part of the SQL, and may be a name or a whole clause.
    text = VARIABLE.sub(lambda found: str(namespace.get(found[1], found[0])), cell)
    if options.session:
        while _kept:
            _kept.pop().close()
        _kept.append(connect(options))
    is_kept = _kept and (options.session or not options.artifact)
    with nullcontext(_kept[0]) if is_kept else connect(options) as connection:
        result = connection.query(text) if text.strip() else None
    if options.bind:
        namespace[options.bind] = result
    return result


def read(line: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    for name in ("-artifact", "-type", "-workspace", "-bind"):
        parser.add_argument(name, default="")
    parser.add_argument("-session", action="store_true")
    try:
        options, unknown = parser.parse_known_args(shlex.split(line))
    except (argparse.ArgumentError, ValueError) as error:
        raise KernelError(f"`%%tsql`: {error}", USAGE) from None
    if unknown:
        raise KernelError(f"`%%tsql` does not take `{unknown[0]}`", USAGE)
    return options


def connect(options: argparse.Namespace) -> Connection:
    return connect_to_artifact(options.artifact or default_warehouse(), options.workspace, options.type)


def default_warehouse() -> str:
    for run in (run for run in runs() if run.type == "Notebook"):
        metadata = session().host.find("Notebook", run.item_id, run.workspace_id).properties["metadata"]
        if found := ((metadata.get("dependencies") or {}).get("warehouse") or {}).get("default_warehouse"):
            return str(found)
    raise KernelError("`%%tsql` names no database, and the notebook has no default warehouse", USAGE)
