"""The options of a read or a write. As in Spark, case does not count, and an unknown name is ignored."""

import codecs
from collections.abc import Mapping
from functools import cached_property

from pyspark.errors import IllegalArgumentException

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.engine import engine

SEPARATOR_ESCAPES = {"t": "\t", "r": "\r", "b": "\b", "f": "\f", '"': '"', "'": "'", "\\": "\\"}


def setting_of(name: str, default: str = "") -> str:
    return engine().spark.conf.get(name, None) or default


class Options:
    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = {name.lower(): value for name, value in given.items()}

    def get(self, *names: str) -> str | None:
        """The value of the first of these names that has one."""
        return next((self._given[name.lower()] for name in names if name.lower() in self._given), None)

    def text(self, name: str, default: str) -> str:
        return self._given.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"The option {name} can be true or false, not `{value}`.")
        return value == "true"

    def character(self, name: str, default: str) -> str:
        """Empty if there is to be none."""
        value = self.text(name, default)
        if len(value) > 1:
            raise IllegalArgumentException(f"The option {name} cannot be more than one character.")
        return value.strip("\0")

    def or_setting(self, name: str, setting: str, default: str) -> str:
        return self.get(name) or setting_of(setting, default)

    def refuse(self, **usual: str | None) -> None:
        """Each of these options may only have the value that makes no difference."""
        for name, value in usual.items():
            given = self.get(name)
            if given is not None and given.lower() != str(value).lower():
                raise Unsupported(
                    f"the option `{name}` cannot be `{given}` on Sail",
                    "leave it out, or run the notebook on Apache Spark",
                )

    @cached_property
    def zone(self) -> str:
        return self.or_setting("timeZone", "spark.sql.session.timeZone", "UTC")

    @cached_property
    def encoding(self) -> str:
        """Python's name for it."""
        name = self.get("encoding", "charset") or "utf-8"
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise IllegalArgumentException(f"[INVALID_PARAMETER_VALUE.CHARSET] `{name}` is no encoding.") from None

    @cached_property
    def separator(self) -> str:
        written = self.get("sep", "delimiter")
        characters, found = iter("," if written is None else written.replace("\\u0000", "\0")), ""
        for character in characters:
            meant = SEPARATOR_ESCAPES.get(next(characters, "")) if character == "\\" else character
            if meant is None:
                raise IllegalArgumentException(f"[INVALID_DELIMITER_VALUE] `{written}` has an unsupported escape.")
            found += meant
        if not found:
            raise IllegalArgumentException("[INVALID_DELIMITER_VALUE.EMPTY_STRING] The delimiter cannot be empty.")
        return found
