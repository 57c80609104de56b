"""The former name of `notebookutils`. A module is the same object under both."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import notebookutils

__all__ = [*notebookutils.HELPFUL]  # noqa: PLE0604


def __getattr__(name: str) -> Any:
    return getattr(notebookutils, name)


class Aliases:
    """Serves `import mssparkutils.fs`."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, module = name.removeprefix("notebookutils.").partition(".")
        loader: Any = self
        is_ours = package == "mssparkutils" and module.partition(".")[0] in notebookutils.MODULES
        return ModuleSpec(name, loader) if is_ours else None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module("notebookutils." + module.__name__.partition("mssparkutils.")[2])


sys.meta_path.insert(0, Aliases())
