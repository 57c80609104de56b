"""An exception, as the author of the notebook needs to see it: by notebook, cell and line, without the plumbing."""

import re
import traceback
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from types import TracebackType

from muslin_kernel.errors import Failure, KernelError
from muslin_kernel.notebooks.evaluating import sources

KERNEL = str(Path(__file__).parents[2])
PLUMBING = re.compile(r"/site-packages/(pyspark|pysail|grpc|IPython|decorator|wrapt)\b")
# A failed UDF's message is itself a traceback.
UDF_PLUMBING = re.compile(r'^  File "(spark\.py|[^"]*/pyspark/[^"]*)".*\n(    .*\n)*', re.MULTILINE)
JUPYTER_CELL = re.compile(r"/ipykernel_\d+/\d+\.py$")
LIBRARY = re.compile(r".*/(site-packages|lib/python[\d.]+)/")
MOST_CAUSES = 3
MOST_FRAMES = 40
EXIT_HINT = "to end a notebook early and well, call `notebookutils.notebook.exit(value)`"


def headline(error: BaseException) -> str:
    if isinstance(error, KernelError):
        return error.message
    text = error.msg if isinstance(error, SyntaxError) and error.filename in sources else str(error).strip()
    if type(error).__name__ == "PythonException":
        text = UDF_PLUMBING.sub("", text)
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def failure(error: BaseException) -> Failure:
    paragraphs = [headline(error)]
    if places := frames(error):
        paragraphs.append("\n".join(["Traceback (most recent call last):", *places]))
    for cause in causes(error):
        paragraphs.append("\n".join([f"It followed {headline(cause)}", *frames(cause)]))
    plain = replace(Failure.of(error), message="\n\n".join(paragraphs).encode(errors="backslashreplace").decode())
    return replace(plain, hint=EXIT_HINT) if isinstance(error, SystemExit) else plain


def causes(error: BaseException) -> list[BaseException]:
    """Those that passed through a cell. The others are a library's own affair."""
    found: list[BaseException] = []
    while len(found) < MOST_CAUSES:
        earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if earlier is None or not frames(earlier):
            break
        found.append(error := earlier)
    return found


def without_plumbing(trace: TracebackType | None) -> TracebackType | None:
    kept, is_shown, shorter = [], False, None
    while trace:
        file = trace.tb_frame.f_code.co_filename
        if file in sources or JUPYTER_CELL.search(file):
            is_shown = True
        elif file.startswith(KERNEL) or PLUMBING.search(file):
            # So is whatever it calls, until that is a cell again.
            is_shown = False
        kept += [trace] if is_shown else []
        trace = trace.tb_next
    for each in reversed(kept):
        shorter = TracebackType(shorter, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return shorter


def frames(error: BaseException) -> list[str]:
    calls = traceback.extract_tb(without_plumbing(error.__traceback__))
    entries = [(LIBRARY.sub("", call.filename), call.lineno or 0, call.name, call.line or "") for call in calls]
    if isinstance(error, SyntaxError) and error.filename in sources and error.lineno:
        line = "".join(sources[error.filename][error.lineno - 1 : error.lineno]).strip()
        entries.append((error.filename, error.lineno, "<module>", line))
    # The body of a cell magic has a frame of its own, which says more.
    entries = [each for each in entries[:-1] if not each[3].startswith("%%")] + entries[-1:]
    lines = [described(*entry, times=len(list(same))) for entry, same in groupby(entries)]
    half = MOST_FRAMES // 2
    return lines if len(lines) <= MOST_FRAMES else [*lines[:half], "  (more calls)", *lines[-half:]]


def described(file: str, number: int, function: str, line: str, times: int) -> str:
    within = "" if function == "<module>" else f", in {function}"
    repeated = f" ({times} times)" if times > 1 else ""
    return f"  {file}, line {number}{within}{repeated}" + (f"\n    {line}" if line else "")
