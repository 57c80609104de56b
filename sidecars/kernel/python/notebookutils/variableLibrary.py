"""The variables of a library in the notebook's workspace, as its active value set has them."""

import re
from typing import Any

from muslin_kernel.context import session
from notebookutils._help import helper
from notebookutils.runtime import getCurrentWorkspaceId

help = helper(__name__)
REFERENCE = re.compile(r"\$\(/\*\*/([^/]+)/([^/]+)\)")


class VariableLibrary:
    """Each variable is an attribute and an item."""

    def __init__(self, name: str, values: dict[str, Any]) -> None:
        self.__name, self.__values = name, values

    def getVariable(self, name: str) -> Any:
        if name not in self.__values:
            raise KeyError(f"`{self.__name}` has no variable `{name}`: it has {', '.join(self.__values) or 'none'}")
        return self.__values[name]

    __getitem__ = getVariable

    def __getattr__(self, name: str) -> Any:
        # Pickle asks for such names before there are any values.
        if name.startswith(("__", "_VariableLibrary")):
            raise AttributeError(name)
        try:
            return self.getVariable(name)
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return ["getVariable", *self.__values]

    def __repr__(self) -> str:
        return f"VariableLibrary({self.__name!r}, {self.__values!r})"


def getLibrary(variableLibraryName: str) -> VariableLibrary:
    """All of a library's variables."""
    library = session().host.find("VariableLibrary", variableLibraryName, getCurrentWorkspaceId())
    return VariableLibrary(library.name, {name: it["value"] for name, it in library.properties["variables"].items()})


def get(variableReference: str) -> Any:
    """One variable, written as `$(/**/library/variable)`."""
    if not (reference := REFERENCE.fullmatch(variableReference)):
        raise ValueError(f"`{variableReference}` is no reference to a variable: write `$(/**/library/variable)`")
    return getLibrary(reference[1]).getVariable(reference[2])
