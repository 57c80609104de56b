"""What is to be installed, as pip's arguments and requirements files say it."""

import argparse
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from packaging.requirements import InvalidRequirement, Requirement

from muslin_kernel import mounting
from muslin_kernel.errors import KernelError, Unsupported

ARCHIVES = (".whl", ".tar.gz", ".zip")
URL = re.compile(r"(?<![\w+])(?!file:)[a-z][\w+]*://", re.IGNORECASE)
COMMENT = re.compile(r"(^|\s)#.*")
MOST_NESTED_FILES = 10

# pip's names, and uv's.
WITH_VALUE = {
    ("-i", "--index-url"): "--index-url",
    ("--extra-index-url",): "--extra-index-url",
    ("-f", "--find-links"): "--find-links",
    ("--trusted-host",): "--allow-insecure-host",
    ("--only-binary",): "--only-binary",
    ("--no-binary",): "--no-binary",
}
# They change what pip prints, or where it keeps things.
HARMLESS = [
    *("-q", "--quiet", "-v", "--verbose", "--user", "--no-cache-dir", "--no-input", "--disable-pip-version-check"),
    *("--no-warn-conflicts", "--no-warn-script-location", "--break-system-packages", "--prefer-binary", "--no-color"),
]
HARMLESS_WITH_VALUE = ["--progress-bar", "--root-user-action", "--timeout", "--default-timeout", "--retries"]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise KernelError(f"pip: {message}")


def parser() -> Parser:
    new = Parser(add_help=False, allow_abbrev=False)
    new.add_argument("named", nargs="*")
    new.add_argument("-r", "--requirement", action="append", default=[])
    new.add_argument("-U", "--upgrade", "--force-reinstall", "-I", "--ignore-installed", action="store_true")
    for flag in ("--no-deps", "--no-index", "--pre"):
        new.add_argument(flag, action="store_true")
    for names, name in WITH_VALUE.items():
        new.add_argument(*names, dest=name, action="append", default=[])
    new.add_argument(*HARMLESS, action="count")
    new.add_argument(*HARMLESS_WITH_VALUE)
    return new


@dataclass
class Wishes:
    requirements: list[Requirement] = field(default_factory=list)
    # Archives, and folders of source, each with its extras.
    files: dict[Path, str] = field(default_factory=dict)
    urls: list[str] = field(default_factory=list)
    # As uv takes them.
    options: list[str] = field(default_factory=list)
    upgrades: bool = False
    with_dependencies: bool = True

    def add_arguments(self, arguments: list[str], folder: Path, depth: int = 0) -> None:
        given, unknown = parser().parse_known_intermixed_args(arguments)
        for option in unknown:
            raise Unsupported(f"pip's option `{option}` is not supported", "name packages, archives or `-r FILE`")
        self.upgrades |= given.upgrade
        self.with_dependencies &= not given.no_deps
        self.options += ["--no-index"] * given.no_index + ["--prerelease=allow"] * given.pre
        for name in WITH_VALUE.values():
            for value in vars(given)[name]:
                is_path = name == "--find-links" and "://" not in value
                self.options.append(f"{name}={existing(value, folder) if is_path else value}")
        for text in given.named:
            self.add(text, folder)
        for text in given.requirement:
            if depth == MOST_NESTED_FILES:
                raise KernelError(f"the requirements file `{text}` includes itself")
            file = existing(text, folder)
            self.add_lines(file.read_text("utf-8-sig").replace("\\\n", " ").splitlines(), file.parent, depth + 1)

    def add_lines(self, lines: list[str], folder: Path, depth: int = 0) -> None:
        for line in filter(None, (COMMENT.sub("", line).strip() for line in lines)):
            if line.startswith("-") or " --" in line:
                self.add_arguments(shlex.split(line), folder, depth)
            else:
                self.add(line, folder)

    def add(self, text: str, folder: Path) -> None:
        path, bracket, extras = text.partition("[")
        if URL.match(text):
            self.urls.append(text)
        elif text.startswith(("/", ".", "file:")) or (path.endswith(ARCHIVES) and "@" not in text):
            self.files[existing(path, folder)] = bracket + extras
        else:
            try:
                self.requirements.append(Requirement(text))
            except InvalidRequirement:
                raise KernelError(f"`{text}` is no requirement", "write it as `name` or `name==1.0`") from None

    @property
    def names_a_host(self) -> bool:
        return any(URL.search(str(text)) for text in [*self.requirements, *self.urls, *self.options])

    def lines(self) -> list[str]:
        return [
            *map(str, self.requirements),
            *self.urls,
            *(file.as_uri() + extras for file, extras in self.files.items()),
        ]


def existing(text: str, folder: Path) -> Path:
    path = folder / mounting.local(text.removeprefix("file://"))
    if not path.exists():
        raise KernelError(f"pip: `{text}` does not exist")
    return path.resolve()
