"""Which files the paths of a read mean, by Hadoop's rules and Spark's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pyspark.errors import AnalysisException, IllegalArgumentException

from muslin_kernel import lineage, shortcuts
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.places import InLake, Kind, Place, place_of

GLOB = re.compile(r"[{}\[\]*?\\]")
GLOB_PIECE = re.compile(r"\\(.)|\[([!^]?)([^\]]+)\]|.", re.DOTALL)
ALTERNATIVES = re.compile(r"(?<!\\)\{([^{}]*)\}")


@dataclass(frozen=True)
class File:
    url: str
    on_disk: Path
    size: int
    # Seconds since 1970.
    modified: float
    # The folder that the read named, or else the file's own.
    root: str

    @property
    def folder(self) -> str:
        return self.url.rpartition("/")[0]

    @property
    def escaped_url(self) -> str:
        """Escaped as Java escapes a URI, which leaves letters outside ASCII alone."""
        return "".join(quote(c, "/:@!$&'()*+,;=") if c.isascii() else c for c in self.url)


def alternatives(glob: str) -> list[str]:
    if not (braces := ALTERNATIVES.search(glob)):
        return [glob]
    before, after = glob[: braces.start()], glob[braces.end() :]
    return [found for choice in braces[1].split(",") for found in alternatives(before + choice + after)]


def regex_of(glob: str) -> re.Pattern[str]:
    def translated(piece: re.Match[str]) -> str:
        if piece[3]:
            return f"[{'^' * len(piece[2])}{'-'.join(map(re.escape, piece[3].split('-')))}]"
        return re.escape(piece[1]) if piece[1] else {"*": ".*", "?": "."}.get(piece[0], re.escape(piece[0]))

    return re.compile("|".join(GLOB_PIECE.sub(translated, choice) for choice in alternatives(glob)), re.DOTALL)


def matching(folder: Place, steps: list[str]) -> Iterator[tuple[Place, Kind]]:
    while steps and not GLOB.search(steps[0]):
        folder, steps = folder / steps[0], steps[1:]
    kind = folder.kind()
    if kind and not steps:
        yield folder, kind
    elif kind == "folder":
        wanted = regex_of(steps[0])
        for name, kind in folder.entries(recursive=False):
            if wanted.fullmatch(name):
                yield from matching(folder / name, steps[1:]) if steps[1:] else [(folder / name, kind)]


def roots(path: str) -> list[tuple[Place, Kind]]:
    found: dict[Place, Kind] = {}
    for choice in alternatives(path):
        glob = GLOB.search(choice)
        cut = choice.rfind("/", 0, glob.start()) + 1 if glob else len(choice)
        found.update(matching(place_of(choice[:cut]), [step for step in choice[cut:].split("/") if step]))
    if not found:
        raise AnalysisException(f"[PATH_NOT_FOUND] Path does not exist: {place_of(path).url}.")
    return list(found.items())


def is_hidden(name: str) -> bool:
    return (name.startswith("_") and "=" not in name) or name.startswith(".") or name.endswith("._COPYING_")


def files_at(places: Iterable[Place], root: str) -> Iterator[File]:
    # The host is asked once for each shortcut, and again at the next read, by when it may lead elsewhere.
    target = cache(shortcuts.target)
    for place in places:
        on_disk = shortcuts.readable(place.place, target) if isinstance(place, InLake) else place.on_disk
        status = on_disk.stat()
        yield File(place.url, on_disk, status.st_size, status.st_mtime, root)


def moment(options: Options, name: str, default: float) -> float:
    text = options.get(name)
    try:
        given = datetime.fromisoformat(text) if text else None
    except ValueError:
        raise AnalysisException(f"The option {name} must be like YYYY-MM-DDTHH:mm:ss, not `{text}`.") from None
    return given.replace(tzinfo=given.tzinfo or ZoneInfo(options.zone)).timestamp() if given else default


def files(paths: list[str], options: Options) -> list[File]:
    """At any depth. Partition discovery decides which of the deeper ones count."""
    found: list[File] = []
    for place, kind in (root for path in paths for root in roots(path)):
        if isinstance(place, InLake):
            lineage.report(place.place)
        if kind == "folder":
            inner = [name for name, kind in place.entries(recursive=True) if kind == "file"]
            shown = [name for name in inner if not any(map(is_hidden, name.split("/")))]
            found += files_at((place / name for name in shown), place.url)
        elif not is_hidden(place.url.rpartition("/")[2]):
            found += files_at([place], place.url.rpartition("/")[0])
    wanted = regex_of(options.text("pathGlobFilter", "*"))
    after, before = moment(options, "modifiedAfter", float("-inf")), moment(options, "modifiedBefore", float("inf"))
    kept = [file for file in found if wanted.fullmatch(file.on_disk.name) and after < file.modified < before]
    return sorted(kept, key=lambda file: file.url)


def base_path(options: Options, found: list[File]) -> str | None:
    if not (given := options.get("basePath")):
        return None
    base = place_of(given)
    if base.kind() != "folder":
        raise IllegalArgumentException(f"Option 'basePath' not found: {given}")
    if outside := next((file for file in found if not file.url.startswith(f"{base.url}/")), None):
        raise IllegalArgumentException(f"Wrong basePath {given} for the root path: {outside.root}")
    return base.url
