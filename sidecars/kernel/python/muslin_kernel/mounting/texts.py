"""Paths inside DuckDB's queries and other programs' arguments, where a shortcut could not be mounted for them."""

import functools
import os
import re
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from wrapt import register_post_import_hook

Translation = Callable[[str], str]

DUCKDB_READERS = re.compile(r"sql|query|execute|executemany|from_(query|csv_auto|parquet)|read_\w+")
BEFORE_WORD = r"""^|[\s'"=<(]"""
# Any other string of a query may be data.
BEFORE_SOURCE = r"""^|(?:\b(?:from|join)|\b(?:glob|read_\w+|\w+_scan)\s*\()[\s\[]*['"]"""
CALL = compile("_muslin_call()", "<muslin>", "eval")


@functools.cache
def translate(in_text: Callable[[str, str], str]) -> None:
    """`in_text` is also given a pattern of what comes before a relative path."""

    def translation(command: str) -> str:
        return in_text(command, BEFORE_WORD)

    start, system = subprocess.Popen.__init__, os.system

    @functools.wraps(start)
    def started(process: Any, args: Any, *arguments: Any, **options: Any) -> None:
        if options.get("cwd"):
            options["cwd"] = translated(options["cwd"], translation)
        start(process, translated(args, translation), *arguments, **options)

    subprocess.Popen.__init__ = started  # type: ignore[method-assign, assignment]
    vars(os)["system"] = lambda command: system(translated(command, translation))
    register_post_import_hook(
        lambda duckdb: adapt_duckdb(duckdb, lambda query: in_text(query, BEFORE_SOURCE)), "duckdb"
    )


def translated(value: Any, translation: Translation) -> Any:
    if isinstance(value, list | tuple):
        return [translated(each, translation) for each in value]
    if not isinstance(value, str | os.PathLike):
        return value
    text = os.fsdecode(value)
    return value if (new := translation(text)) == text else new


def adapt_duckdb(duckdb: Any, translation: Translation) -> None:
    for owner, position in (duckdb, 0), (duckdb.DuckDBPyConnection, 1):
        for name in filter(DUCKDB_READERS.fullmatch, dir(owner)):
            setattr(owner, name, translating(getattr(owner, name), position, translation))


def translating(function: Callable[..., Any], position: int, translation: Translation) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        given = [translated(each, translation) if n == position else each for n, each in enumerate(arguments)]
        # DuckDB looks for data frames among the variables of whatever calls it.
        caller, call = sys._getframe(1), functools.partial(function, *given, **options)
        return eval(CALL, caller.f_globals, {**caller.f_locals, "_muslin_call": call})

    return wrapper
