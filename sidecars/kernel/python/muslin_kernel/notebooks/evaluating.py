"""Runs a cell's text in a shell's namespace, under the cell's own name and line numbers.

IPython's `run_cell` swaps hooks and streams of the whole process, so two threads cannot use it at once. This can.
"""

import ast
import asyncio
import inspect
import linecache
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import get_ident
from types import CodeType
from typing import Any

import IPython.display
from IPython.core.displayhook import DisplayHook

# The text of every cell that has run, by its label.
sources: dict[str, list[str]] = {}
_label: ContextVar[str | None] = ContextVar("label", default=None)


@contextmanager
def labelled(text: str, label: str) -> Iterator[None]:
    sources[label] = [f"{line}\n" for line in text.rstrip().split("\n")]
    # Without a time, the entry is never found stale.
    linecache.cache[label] = len(text), None, sources[label], label
    token = _label.set(label)
    try:
        yield
    finally:
        _label.reset(token)


def lines_above(ending: str) -> int:
    """How many of the running cell's lines come before `ending`, which is the rest of it."""
    return max(0, len(sources.get(_label.get() or "", [])) - len(ending.rstrip().split("\n")))


def without_blank_start(text: str) -> str:
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def evaluate(shell: Any, code: str, above: int | None = None) -> None:
    """Shows the last expression. `code` is the end of the running cell, unless `above` says where it is."""
    code, label = without_blank_start(code), _label.get() or "<cell>"
    padding = "\n" * (lines_above(code) if above is None else above)
    python = shell.transform_cell(code)
    tree = shell.transform_ast(ast.parse(padding + python, label))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    # Both are compiled first, so that a cell with an error of syntax does nothing.
    statements = compiled(shell, tree, label, "exec")
    expression = last and compiled(shell, ast.Expression(last.value), label, "eval")
    execute(statements, shell.user_ns)
    value = expression and execute(expression, shell.user_ns)
    if value is not None and not DisplayHook.semicolon_at_end_of_expression(python):  # type: ignore[no-untyped-call]
        IPython.display.display(value)  # type: ignore[no-untyped-call]


def compiled(shell: Any, tree: ast.Module | ast.Expression, label: str, mode: str) -> CodeType:
    """The shell's compiler remembers what earlier cells imported from `__future__`."""
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        code: CodeType = shell.compile(tree, label, mode)
    return code


def execute(code: CodeType, namespace: dict[str, Any]) -> Any:
    value = eval(code, namespace)
    return event_loop(get_ident()).run_until_complete(value) if code.co_flags & inspect.CO_COROUTINE else value


@cache
def event_loop(_thread: int) -> asyncio.AbstractEventLoop:
    """It outlives the cell, as the objects that are bound to it do."""
    return asyncio.new_event_loop()
