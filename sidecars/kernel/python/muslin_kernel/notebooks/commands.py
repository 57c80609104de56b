"""`!command`, `%%sh`, `%pip` and `%conda`."""

import re
import shlex
import subprocess
import sys

from muslin_kernel import libraries, mounting
from muslin_kernel.errors import Unsupported

PIP = re.compile(r"\s*(?:pip3?|\S*python[\d.]*\s+-m\s+pip)\s+(.*)", re.DOTALL)
MOUNTED = re.compile(r"(?<![\w./-])/(?:lakehouse/default|synfs)(?![\w.-])")
# What would silence or filter pip's output, or add a comment.
SHELL_TAIL = re.compile(r"\s+(?:[12&]?>>?\s*(?:/dev/null|&1)|\|\s|#).*", re.DOTALL)


def pip(line: str) -> None:
    libraries.pip(shlex.split(SHELL_TAIL.sub("", line)))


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
