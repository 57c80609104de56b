"""`%run`: another notebook's cells, or a script among a notebook's resources, in the caller's namespace."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from muslin_kernel.context import runs, session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import Item
from muslin_kernel.notebooks import cells
from muslin_kernel.notebooks.cells import Cell

# Fabric's limit.
DEEPEST = 5
LINE = re.compile(
    r"""(?P<flags>(?:(?:-[bc]+|--builtin|--current)\s+)*)
        (?:"(?P<double>[^"]+)"|'(?P<single>[^']+)'|(?P<bare>[^{\#"'\s][^{\#]*?))
        \s*(?P<values>\{.*\})?\s*(?:\#.*)?""",
    re.VERBOSE | re.DOTALL,
)
USAGE = 'write `%run NAME` or `%run NAME {"parameter": 1}`'

# The notebooks that `%run` has entered, the latest first.
entered: ContextVar[tuple[Item, ...]] = ContextVar("entered", default=())


@dataclass(frozen=True)
class Inclusion:
    cells: list[Cell]
    values: dict[str, Any]


def join_values(lines: list[str]) -> list[str]:
    """IPython ends a magic with its line, but the values of `%run` may take several. Every line keeps its number."""
    lines = list(lines)
    for start, line in enumerate(lines):
        if line.lstrip().startswith("%run ") and not (has_values(line) or line.rstrip().endswith("\\")):
            opens = "{" in line or "".join(lines[start + 1 : start + 2]).lstrip().startswith("{")
            for end in range(start + 2, len(lines) + 1) if opens else []:
                if has_values(whole := " ".join(part.rstrip() for part in lines[start:end])):
                    lines[start:end] = [whole + "\n", *["\n"] * (end - start - 1)]
                    break
    return lines


def has_values(line: str) -> bool:
    return read_values(line[line.find("{") : line.rfind("}") + 1]) is not None


def read_values(text: str) -> dict[str, Any] | None:
    """Notebooks have both JSON and Python's literals there."""
    for reader in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError):
            if isinstance(values := reader(text), dict):
                return values
    return None


@contextmanager
def entering(line: str) -> Iterator[Inclusion]:
    """`line` is what follows `%run`."""
    found = LINE.fullmatch(line.strip())
    if not found or (values := read_values(found["values"] or "{}")) is None:
        raise KernelError(f"`%run {line.strip()}` cannot be read", USAGE)
    name = found["double"] or found["single"] or found["bare"]
    flags = found["flags"].replace("--builtin", "b").replace("--current", "c")
    if "b" in flags:
        yield Inclusion([script(name, is_current="c" in flags)], values)
        return
    notebook, chain = cells.find(name), entered.get()
    path = " -> ".join([*(run.name for run in runs()[:1]), *(each.name for each in reversed(chain)), notebook.name])
    if notebook in chain or any(run.item_id == notebook.id for run in runs()[:1]):
        raise KernelError(f"`%run` goes round in a circle: {path}")
    if len(chain) == DEEPEST:
        raise KernelError(f"`%run` is nested more than {DEEPEST} deep: {path}")
    token = entered.set((notebook, *chain))
    try:
        yield Inclusion(cells.of(notebook), values)
    finally:
        entered.reset(token)


def script(name: str, is_current: bool) -> Cell:
    if not name.endswith((".py", ".sql")):
        raise KernelError(f"`%run -b` runs `.py` and `.sql` files, and `{name}` is neither")
    if is_current and entered.get():
        owner = entered.get()[0]
    elif chain := (runs() if is_current else session().runs):
        owner = cells.find(chain[0].item_id, chain[0].workspace_id)
    else:
        raise KernelError("`%run -b` needs a notebook's resources, and this session is no notebook's")
    text = session().host.part(owner, f"Resources/builtin/{name}").decode("utf-8-sig")
    return Cell(name, 1, text, "sql" if name.endswith(".sql") else "python", holds_parameters=False)
