"""What our stand-ins for Microsoft's packages say of the names that they lack."""

from collections.abc import Callable
from typing import NoReturn

from muslin_kernel.errors import Unsupported


def lacking(module: str, refusals: dict[str, str]) -> Callable[[str], Callable[..., NoReturn]]:
    """A module's `__getattr__`. Each key lists names that Fabric has, and its value is the hint.

    Such a name can be imported, as a notebook may never call it.
    """

    def attribute(name: str) -> Callable[..., NoReturn]:
        for names, hint in refusals.items():
            if name in names.split():
                return refusal(f"{module}.{name}", hint)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return attribute


def refusal(name: str, hint: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise Unsupported(f"`{name}` is not supported", hint)

    return refuse
