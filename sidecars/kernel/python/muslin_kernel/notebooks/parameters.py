"""The values that take the place of a parameters cell's defaults."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from muslin_kernel.errors import KernelError


class InvalidParameter(KernelError):
    code = "InvalidParameter"


@dataclass(frozen=True)
class Untyped:
    """Text from the command line, which takes the type of the default that it replaces."""

    text: str


def to_text(value: object) -> str:
    return (
        json.dumps(value, ensure_ascii=False, separators=(",", ":")) if isinstance(value, dict | list) else str(value)
    )


def to_bool(value: object) -> bool:
    return bool(["false", "true"].index(str(value).strip().lower()))


def to_int(value: object) -> int:
    return int(value) if isinstance(value, float) and value.is_integer() else int(str(value))


def to_float(value: object) -> float:
    return float(str(value))


def to_json(value: object) -> Any:
    return json.loads(value) if isinstance(value, str) else value


READERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(["string", "str", "text", "securestring", "guid", "datetime"], to_text),
    **dict.fromkeys(["int", "integer"], to_int),
    **dict.fromkeys(["float", "number", "double"], to_float),
    **dict.fromkeys(["bool", "boolean"], to_bool),
    **dict.fromkeys(["list", "array", "dict", "object"], to_json),
}


def converted(name: str, value: object, kind: str) -> Any:
    """Its messages leave the value out, as it may be a secret."""
    if kind.lower() not in READERS:
        raise InvalidParameter(
            f"the parameter `{name}` has the unknown type `{kind}`", "use string, int, float or bool"
        )
    try:
        return None if value is None else READERS[kind.lower()](value)
    except ValueError:
        raise InvalidParameter(f"the value of the parameter `{name}` is no {kind}") from None


def of_job(given: dict[str, Any]) -> dict[str, Any]:
    return {name: read(name, value) for name, value in given.items()}


def read(name: str, given: Any) -> Any:
    if isinstance(given, str):
        return Untyped(given)
    if not (isinstance(given, dict) and given and given.keys() <= {"value", "type"}):
        return given
    value = given.get("value")
    if isinstance(value, dict) and value.get("type") == "SecureString":
        value = value.get("value")
    return converted(name, value, str(given["type"])) if given.get("type") else value


def inject(values: dict[str, Any], namespace: dict[str, Any]) -> None:
    for name, value in values.items():
        kind = type(namespace.get(name)).__name__
        is_untyped = isinstance(value, Untyped)
        namespace[name] = converted(name, value.text, kind if kind in READERS else "str") if is_untyped else value
