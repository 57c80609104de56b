"""Runs uv, with the variables that lead to the user's package index."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.packages.wishes import Wishes


class LibraryError(KernelError):
    code = "LibraryManagementError"


def pip(wishes: Wishes, folder: Path, *arguments: str | Path) -> None:
    """`folder` is where it works, away from any settings of the user's project. Its progress is printed."""
    # A host that a notebook chooses is reached as its other HTTP is: by the proxy, and without the user's credentials.
    variables = dict(os.environ if wishes.names_a_host else {"UV_SYSTEM_CERTS": "true", **session().package_variables})
    variables.pop("PYTHONPATH", None)
    command = [find_uv_bin(), "pip", *arguments, *wishes.options, "--python", sys.executable, "--color", "never"]
    lines = []
    with subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
    ) as process:
        for line in process.stderr or []:
            lines.append(line)
            sys.stdout.write(line)
    if process.returncode:
        hint = "a host that is named here must be among `allowed_hosts` in muslin.toml" if wishes.names_a_host else None
        raise LibraryError(f"the libraries cannot be installed:\n{''.join(lines).rstrip()}", hint)
