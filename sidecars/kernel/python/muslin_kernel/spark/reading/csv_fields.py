"""Splits CSV as Spark's parser does, with what it makes of stray quotes."""

import re

from pyspark.errors import IllegalArgumentException

from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import escaped
from muslin_kernel.spark.files.rendering import BLANKS

Fields = list[str | None]


class Dialect:
    def __init__(self, options: Options) -> None:
        self.separator = options.separator
        self.quote, self.escape = options.character("quote", '"'), options.character("escape", "\\")
        self.comment = options.character("comment", "")
        self.trims_start = options.flag("ignoreLeadingWhiteSpace")
        self.trims_end = options.flag("ignoreTrailingWhiteSpace")
        self.is_multiline = options.flag("multiLine")
        self.null, self.empty = options.text("nullValue", ""), options.text("emptyValue", "")
        self.given_end = options.get("lineSep")
        if self.given_end == "":
            raise IllegalArgumentException("'lineSep' cannot be an empty string.")
        self.end = self.given_end or "\n"
        handling = options.text("unescapedQuoteHandling", "").upper()
        self.reads_to_closing_quote = handling == "STOP_AT_CLOSING_QUOTE"
        if not self.reads_to_closing_quote:
            options.refuse(unescapedQuoteHandling="STOP_AT_DELIMITER")
        options.refuse(charToEscapeQuoteEscaping=self.escape if self.escape != self.quote else "\0")
        self._stop = re.compile(rf"{re.escape(self.separator)}|{re.escape(self.end)}|\Z")
        self._special = re.compile("|".join([*map(re.escape, filter(None, [self.quote, self.escape])), r"\Z"]))

    @property
    def suits_arrow(self) -> bool:
        return len(self.separator) == 1 and self.end == "\n" and (self.separator + self.quote + self.escape).isascii()

    def plain_field(self, content: str | None = None) -> str:
        """A regular expression for a field that every parser reads alike, holding any text or else this."""
        quote = escaped(self.quote)
        if content is not None:
            return f"(?:{content}|{quote}(?:{content})?{quote})?"
        stops, blanks = escaped(self.separator) + r"\r\n", r"\x00-\x20"
        first, last = f"[^{stops}{quote}{blanks * self.trims_start}]", f"[^{stops}{blanks * self.trims_end}]"
        alone = f"[^{stops}{quote}{blanks * (self.trims_start or self.trims_end)}]"
        bare = f"{alone}|{first}[^{stops}]*{last}"
        if not self.quote:
            return f"(?:{bare})?"
        inside = f"[^{quote}{escaped(self.escape)}" + ("]" if self.is_multiline else r"\r\n]")
        doubled = f"|{quote}{quote}" * (self.escape == self.quote)
        return f"(?:{bare}|{quote}(?:{inside}{doubled})*{quote})?"

    def is_skipped(self, line: str) -> bool:
        is_blank = not line if self.is_multiline else not line.strip(BLANKS)
        return is_blank or bool(self.comment and line.startswith(self.comment))

    def _trimmed(self, value: str) -> str:
        return value.rstrip(BLANKS) if self.trims_end else value

    def split(self, line: str) -> Fields:
        if self.quote and self.quote in line:
            return self.record(line, 0)[0]
        values = line.split(self.separator)
        return [self._trimmed(value.lstrip(BLANKS) if self.trims_start else value) or None for value in values]

    def _next_stop(self, text: str, position: int) -> int:
        stop = self._stop.search(text, position)
        assert stop
        return stop.start()

    def _past_blanks(self, text: str, position: int) -> int:
        while position < len(text) and text[position] <= " " and not self._stop.match(text, position):
            position += 1
        return position

    def record(self, text: str, position: int) -> tuple[Fields, int]:
        """Also gives where it stops: at a line end, or at the end of the text. A field with nothing in it is `None`."""
        fields: Fields = []
        while True:
            position = self._past_blanks(text, position) if self.trims_start else position
            if self.quote and text.startswith(self.quote, position):
                value, position = self._quoted(text, position + 1)
                fields.append(value)
            else:
                start, position = position, self._next_stop(text, position)
                fields.append(self._trimmed(text[start:position]) or None)
            if not text.startswith(self.separator, position):
                return fields, position
            position += len(self.separator)

    def _quoted(self, text: str, position: int) -> tuple[str, int]:
        quote, escape, value = self.quote, self.escape, ""
        while True:
            special = self._special.search(text, position)
            assert special
            value, position = value + text[position : special.start()], special.end()
            following = text[position : position + 1]
            if not special[0]:
                return value or quote * (text[-1] == quote), position
            if special[0] == escape and following and following in (quote, escape):
                value, position = value + following, position + 1
            elif special[0] != quote:
                value += escape * bool(following)
            elif following == quote:
                value += quote
            elif following == escape != "":
                # Spark reads on to the next separator, drops that, and is then within quotes again.
                stop = self._next_stop(text, position)
                value += quote + escape + re.sub(f"{re.escape(escape)}(.?)", r"\1", text[position + 1 : stop])
                if not text.startswith(self.separator, stop):
                    return value, stop
                position = stop + len(self.separator)
            elif self._stop.match(text, after := self._past_blanks(text, position)):
                return value, after
            elif self.reads_to_closing_quote:
                value, position = value + quote + text[position:after], after
            else:
                # The quote closed nothing, so the field is taken as it stands, up to the next separator.
                stop = self._next_stop(text, after)
                return self._trimmed(quote + value + quote + text[position:stop]), stop
