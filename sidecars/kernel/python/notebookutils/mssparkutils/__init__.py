"""The former name of `notebookutils`. A module is the same object under both."""

import sys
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
        return ModuleSpec(name, loader) if package == "mssparkutils" and module in __all__ else None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = getattr(notebookutils, module.__name__.rpartition(".")[2])


sys.meta_path.append(Aliases())
