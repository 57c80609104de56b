"""`!command`, `%%sh`, `%pip` and `%conda`."""

import re
import shlex
import subprocess
import sys
from contextlib import suppress

from muslin_kernel import mounting
from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.notebooks.cells import Cell
from muslin_kernel.packages import pip as packages

PIP = re.compile(r"\s*(?:pip3?|\S*python[\d.]*\s+-m\s+pip)\s+(.*)", re.DOTALL)
LITERAL_INSTALL = re.compile(r"\s*[%!]\s*pip3?\s+((?:-q\s+)?install\s[^${]*)")
MOUNTED = re.compile(r"(?<![\w./-])/(?:lakehouse/default|synfs)(?![\w.-])")
# What would silence or filter pip's output, or add a comment.
SHELL_TAIL = re.compile(r"\s+(?:[12&]?>>?\s*(?:/dev/null|&1)|\|\s|#).*", re.DOTALL)


def pip(line: str, may_restart: bool = False) -> None:
    packages.pip(shlex.split(SHELL_TAIL.sub("", line)), may_restart)


def install_ahead(cells: list[Cell]) -> None:
    """What the notebook installs before any other code may replace a package that the kernel has imported."""
    code = (cell for cell in cells if not (cell.is_blank or cell.holds_parameters or cell.magic == "configure"))
    lines = (line for cell in code for line in cell.text.replace("\\\n", " ").splitlines())
    # Its cell says what went wrong.
    with suppress(KernelError, ValueError):
        for line in (line for line in lines if line.strip() and not line.lstrip().startswith("#")):
            if not (found := LITERAL_INSTALL.fullmatch(line)):
                return
            pip(found[1], may_restart=True)


def conda(line: str) -> None:
    raise Unsupported(f"`%conda {line}` is not supported", "use `%pip install`")


def system(command: str) -> int:
    """The kernel's Python is shared by every run, so pip must not install there."""
    if found := PIP.fullmatch(command):
        pip(found[1])
        return 0
    return script("bash", command)


def script(program: str, text: str, *arguments: str) -> int:
    """Its output is printed by the calling thread, and so belongs to that thread's cell."""
    command = [program, "-c", MOUNTED.sub(lambda path: mounting.local(path[0]), text), program, *arguments]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, errors="replace", **streams) as process:  # type: ignore[call-overload]
        try:
            for line in process.stdout:
                sys.stdout.write(line)
        except BaseException:
            process.kill()
            raise
    return int(process.returncode)
