"""The folders that a session has put before the kernel's own packages. A later one hides an earlier one."""

import importlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.process.afresh import Afresh

KERNEL = str(Path(__file__).parents[2])

# Latest first.
added: list[str] = []


def within(folders: Iterable[str]) -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for distribution in distributions(path=list(folders)):
        found.setdefault(canonicalize_name(distribution.name), distribution)
    return found


def installed() -> dict[str, Distribution]:
    return within([*added, sysconfig.get_path("purelib")])


def is_in_effect(folder: Path) -> bool:
    """Whether no later one hides any of it."""
    return not within([str(folder)]).keys() & within(added[: added.index(str(folder))]).keys()


def add(folder: Path, may_restart: bool) -> None:
    """`may_restart` says that none of the user's code has run."""
    # A Python that was started afresh has it already.
    if str(folder) not in sys.path:
        if loaded := replaced_modules(folder):
            if may_restart and session().runs:
                raise Afresh([str(folder), *added])
            forget(loaded)
        put_first(folder)
    if str(folder) not in added:
        added.insert(0, str(folder))
    site.addsitedir(str(folder))
    os.environ["PATH"] = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])


def put_first(folder: Path) -> None:
    """Only the kernel's own modules come before it, here and in subprocesses."""
    sys.path.insert(sys.path.index(KERNEL) + 1 if KERNEL in sys.path else 0, str(folder))
    ours, *others = os.environ["PYTHONPATH"].split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join([ours, str(folder), *others])
    importlib.invalidate_caches()


def replaced_modules(folder: Path) -> dict[str, dict[str, str]]:
    """For each package that has been imported and that the folder would hide, its modules with their files."""
    present, found = installed(), {}
    for name in within([str(folder)]).keys() & present.keys():
        files = {str(present[name].locate_file(file)) for file in present[name].files or []}
        modules = {key: getattr(module, "__dict__", {}).get("__file__") for key, module in sys.modules.copy().items()}
        if loaded := {key: str(file) for key, file in modules.items() if file in files}:
            found[name] = loaded
    return found


def forget(loaded: dict[str, dict[str, str]]) -> None:
    """The next import then finds the new version. Native code cannot be loaded twice."""
    for name, modules in loaded.items():
        if any(file.endswith(tuple(EXTENSION_SUFFIXES)) for file in modules.values()):
            hint = "install it before any other code of the notebook, or in an environment"
            raise Unsupported(f"`{name}` is in use, so its version cannot be changed", hint)
    for key in (key for modules in loaded.values() for key in modules):
        module = sys.modules.pop(key)
        parent, _, attribute = key.rpartition(".")
        # `from azure import core` would find it there.
        if parent in sys.modules and vars(sys.modules[parent]).get(attribute) is module:
            delattr(sys.modules[parent], attribute)
