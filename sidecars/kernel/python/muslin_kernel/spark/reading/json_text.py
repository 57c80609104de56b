"""Parses JSON as Spark does: by default it allows single quotes, and options allow more.

Python's parser does the work unless the text needs those allowances, or a value is wanted as it was written.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from muslin_kernel.spark.files.options import Options

NOT_NUMBERS = r"NaN|[+-]?Infinity|[+-]INF"
ESCAPE = re.compile(r"""\\(["\\/bfnrt]|u[0-9a-fA-F]{4})|\\(.)|(")""", re.DOTALL)


class Number(str):
    """One with a fraction or an exponent, as it was written."""


class Padded(int):
    """One that was written with leading zeros."""

    text: str


class Object(dict[str, Any]):
    text: str


class Array(list[Any]):
    text: str


class Parser:
    """What is not JSON raises `ValueError`."""

    def __init__(self, options: Options) -> None:
        self.allows_any_escape = options.flag("allowBackslashEscapingAnyCharacter")
        self.allows_single_quotes = options.flag("allowSingleQuotes", True)
        self.allows_not_numbers = options.flag("allowNonNumericNumbers", True)
        is_strict = not options.flag("allowUnquotedControlChars")
        self.decoder = json.JSONDecoder(parse_float=Number, parse_constant=self.constant, strict=is_strict)
        comments = r"|//[^\n]*|/\*.*?\*/" * options.flag("allowComments")
        self.blank = re.compile(rf"(?:[ \t\r\n]+{comments})*+", re.DOTALL)
        single = r"|'(?:[^'\\]++|\\.)*+'" * self.allows_single_quotes
        self.string = re.compile(rf'"(?:[^"\\]++|\\.)*+"{single}', re.DOTALL)
        self.name = re.compile(r"[\w$@#*+-]+" if options.flag("allowUnquotedFieldNames") else "(?!)")
        whole = r"\d+" if options.flag("allowNumericLeadingZeros") else r"(?:0|[1-9]\d*)"
        self.word = re.compile(
            rf"(?:(true|false|null)|({NOT_NUMBERS})|-?{whole}((?:\.\d+)?(?:[eE][+-]?\d+)?))(?![\w.])"
        )

    def constant(self, text: str) -> Number:
        if not self.allows_not_numbers:
            raise ValueError(text)
        return Number(text)

    def first(self, text: str, keeps_text: bool) -> Any:
        """Spark ignores whatever follows the first value."""
        if not keeps_text:
            try:
                return self.decoder.raw_decode(text, self.skip(text, 0))[0]
            except ValueError:
                pass
        return self.value(text, self.skip(text, 0))[0]

    def skip(self, text: str, position: int) -> int:
        blank = self.blank.match(text, position)
        assert blank
        return blank.end()

    def unquoted(self, text: str) -> str:
        def standard(escape: re.Match[str]) -> str:
            if escape[2] and not (self.allows_any_escape or (escape[2] == "'" and self.allows_single_quotes)):
                raise ValueError(text)
            return escape[0] if escape[1] else json.dumps(escape[2] or escape[3])[1:-1]

        return str(self.decoder.decode(f'"{ESCAPE.sub(standard, text[1:-1])}"'))

    def value(self, text: str, start: int) -> tuple[Any, int]:
        if string := self.string.match(text, start):
            return self.unquoted(string[0]), string.end()
        if word := self.word.match(text, start):
            if word[1] or word[2]:
                return json.loads(word[1]) if word[1] else self.constant(word[2]), word.end()
            return Number(word[0]) if word[3] else whole_number(word[0]), word.end()
        closing = {"{": "}", "[": "]"}.get(text[start : start + 1])
        if not closing:
            raise ValueError(start)
        found: Object | Array = Object() if closing == "}" else Array()
        position = self.skip(text, start + 1)
        while not text.startswith(closing, position):
            position = self.past(",", text, position) if found else position
            if isinstance(found, Object):
                name = self.string.match(text, position) or self.name.match(text, position)
                if not name:
                    raise ValueError(position)
                key = self.unquoted(name[0]) if name.re is self.string else name[0]
                found[key], position = self.value(text, self.past(":", text, self.skip(text, name.end())))
            else:
                member, position = self.value(text, position)
                found.append(member)
            position = self.skip(text, position)
        found.text = text[start : position + 1]
        return found, position + 1

    def past(self, symbol: str, text: str, position: int) -> int:
        if not text.startswith(symbol, position):
            raise ValueError(position)
        return self.skip(text, position + 1)


def whole_number(text: str) -> int:
    if str(number := int(text)) == text:
        return number
    padded = Padded(number)
    padded.text = text
    return padded


def members(lists: list[Any]) -> Iterator[Any]:
    return (member for each in lists for member in each or ())
