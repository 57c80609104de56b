"""Installs Muslin elsewhere, as a wheel and from Git, and runs examples with each. Usage: installs.py WHEEL."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# In a shared target directory, Cargo takes a Git checkout's crates from any earlier build of them.
UNSET = ("CARGO_TARGET_DIR", "MUSLIN", "PYTHONPATH")


def run(folder: Path, *command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    subprocess.run(command, cwd=folder, env=environment, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch, wheel = Path(folder), Path(sys.argv[1]).resolve()
        shutil.copytree(ROOT / "examples", scratch / "examples")
        run(scratch, sys.executable, "-m", "venv", "venv")
        run(scratch, "venv/bin/pip", "install", "--quiet", wheel, "pytest", "pytest-xdist")
        run(scratch, "venv/bin/muslin", "test", "examples/bakery")
        run(scratch, "venv/bin/pytest", "--quiet", "--numprocesses", "2", "examples/bakery")
        run(scratch, "cargo", "install", "--quiet", "--locked", "--git", ROOT.as_uri(), "--root", "cargo", "muslin")
        run(scratch, "cargo/bin/muslin", "test", "examples/warehouse")


if __name__ == "__main__":
    main()
