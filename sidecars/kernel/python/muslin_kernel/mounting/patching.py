"""Makes Python's own file functions take paths that the operating system does not know."""

import builtins
import functools
import io
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

OF_ONE_PATH = [
    *("access", "chdir", "chmod", "chown", "listdir", "lstat", "mkdir", "open", "readlink", "remove", "rmdir"),
    *("scandir", "stat", "statvfs", "truncate", "unlink", "utime"),
    *(name for name in dir(os) if name.endswith(("xattr", "chflags"))),
]
OF_TWO_PATHS = ["link", "rename", "replace", "symlink"]
PATH_KEYWORDS = {"file", "path", "src", "dst"}

Translation = Callable[[str], str]


def translate_in_open(translate: Translation) -> None:
    replace(io, "open", 1, translate)
    vars(builtins)["open"] = io.open


def translate_in_os(translate: Translation) -> None:
    for name in OF_ONE_PATH + OF_TWO_PATHS:
        replace(os, name, 2 if name in OF_TWO_PATHS else 1, translate)


def replace(module: ModuleType, name: str, paths: int, translate: Translation) -> None:
    original = getattr(module, name)

    def translated(path: Any) -> Any:
        if not isinstance(path, str | bytes | os.PathLike):
            return path
        text = os.fsdecode(path)
        if (new := translate(text)) == text:
            return path
        return os.fsencode(new) if isinstance(path, bytes) else new

    @functools.wraps(original)
    def function(*arguments: Any, **options: Any) -> Any:
        options = {key: translated(value) if key in PATH_KEYWORDS else value for key, value in options.items()}
        return original(*map(translated, arguments[:paths]), *arguments[paths:], **options)

    # Pickle looks for it there.
    function.__module__ = module.__name__
    for able in (os.supports_dir_fd, os.supports_effective_ids, os.supports_fd, os.supports_follow_symlinks):
        if original in able:
            able.add(function)
    setattr(module, name, function)
