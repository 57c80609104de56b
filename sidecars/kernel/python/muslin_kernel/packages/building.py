"""Folders of libraries in the cache. Each is named after all that decides its content, and is built once."""

import fcntl
import hashlib
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from muslin_kernel.context import session
from muslin_kernel.packages import layers, resolving, uv
from muslin_kernel.packages.wishes import Wishes

# What this session has asked for, so that asking again adds no second folder.
_granted: dict[str, Path] = {}


def install(wishes: Wishes, may_restart: bool) -> None:
    wanted = [each for each in wishes.requirements if not each.marker or each.marker.evaluate()]
    for requirement in filter(resolving.is_ours, wanted):
        print(f"`{requirement}` is not installed: the kernel has its own {requirement.name}")
    wishes = replace(wishes, requirements=[each for each in wanted if not resolving.is_ours(each)])
    if not wishes.lines():
        return
    key = digest(described(wishes))
    cache = Path(session().package_variables["MUSLIN_CACHE_DIR"], "kernel", "libraries")
    if key in _granted and layers.is_in_effect(_granted[key]):
        print(
            f"Requirement already satisfied: {', '.join(map(str, wishes.requirements or wishes.files or wishes.urls))}"
        )
        return
    folder = cache / digest((key, sys.prefix, layers.added, session().uses_spark))
    if not folder.exists():
        if is_satisfied(wishes):
            print(f"Requirement already satisfied: {', '.join(wishes.lines())}")
            return
        build(wishes, folder)
    layers.add(folder, may_restart)
    _granted[key] = folder
    names = [f"{name}-{each.version}" for name, each in sorted(layers.within([str(folder)]).items())]
    print(f"Successfully installed {' '.join(names)}" if names else "Requirement already satisfied")


def is_satisfied(wishes: Wishes) -> bool:
    if wishes.files or wishes.urls or wishes.upgrades:
        return False
    installed = layers.installed()
    return all(resolving.is_met(each, installed) for each in wishes.requirements)


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def described(wishes: Wishes) -> object:
    """Files count by their content, and not by where they are."""
    current, linked = session(), (each.removeprefix("--find-links=") for each in wishes.options)
    index = sorted(pair for pair in current.package_variables.items() if pair[0].startswith("UV_") and "://" in pair[1])
    files = [(list(contents(file)), extras) for file, extras in wishes.files.items()]
    files += [(list(contents(Path(each))), "") for each in linked if each.startswith("/")]
    wanted = list(map(str, wishes.requirements)), wishes.urls, wishes.options, wishes.upgrades, wishes.with_dependencies
    return index, files, wanted


def contents(path: Path) -> Iterator[tuple[str, str]]:
    for file in filter(Path.is_file, [path, *sorted(path.rglob("*"))]):
        with file.open("rb") as opened:
            yield str(file.relative_to(path.parent)), hashlib.file_digest(opened, "sha256").hexdigest()


def build(wishes: Wishes, folder: Path) -> None:
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if folder.exists():
            return
        print(f"Building the libraries in {folder}. This is done once.")
        # A run that was killed may have left it.
        shutil.rmtree(work := folder.with_suffix(".partial"), ignore_errors=True)
        (work / "packages").mkdir(parents=True)
        try:
            if pins := resolving.pins(wishes, work):
                (work / "changed").write_text("\n".join(pins))
                # A notebook that edits a library must not reach uv's own cache through a hard link.
                options = ["--no-deps", "--target", "packages", "--link-mode", "copy"]
                uv.pip(wishes, work, "install", "--requirement", "changed", *options)
            (work / "packages").rename(folder)
        finally:
            shutil.rmtree(work)
