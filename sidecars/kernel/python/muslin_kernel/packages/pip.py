"""`%pip`. What it installs lasts for the session."""

import threading
from pathlib import Path

from packaging.utils import canonicalize_name

from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.packages import building, layers
from muslin_kernel.packages.wishes import Wishes

# Notebooks that run side by side share one Python.
_turn = threading.Lock()


def pip(arguments: list[str], may_restart: bool = False) -> None:
    words = [word for word in arguments if not word.startswith("-")]
    match words:
        case ["install", *_]:
            rest = list(arguments)
            rest.remove("install")
            install(rest, may_restart)
        case ["list" | "freeze" as command]:
            for _, each in sorted(layers.installed().items()):
                print(f"{each.name}=={each.version}" if command == "freeze" else f"{each.name:<40}{each.version}")
        case ["show" | "uninstall" as command, *names]:
            for name in names:
                if not (found := layers.installed().get(canonicalize_name(name))):
                    print(f"WARNING: {name} is not installed")
                elif command == "show":
                    print(f"Name: {found.name}\nVersion: {found.version}\nLocation: {found.locate_file('')}")
                else:
                    hint = "to change its version, just install the other one"
                    raise Unsupported(f"`pip uninstall {name}` is not supported", hint)
        case _:
            hint = "the commands are install, list, freeze and show"
            raise Unsupported(f"`pip {' '.join(words[:1] or arguments)}` is not supported", hint)


def install(arguments: list[str], may_restart: bool) -> None:
    wishes = Wishes()
    wishes.add_arguments(arguments, Path.cwd())
    if not wishes.lines() and not {"-r", "--requirement"} & set(arguments):
        raise KernelError("`pip install` names nothing to install")
    with _turn:
        building.install(wishes, may_restart)
