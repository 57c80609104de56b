"""The records of a CSV file as columns of text. Arrow splits the plain ones, and only the rest go through Python."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from muslin_kernel.spark.files.patterns import Column, escaped
from muslin_kernel.spark.reading import lines
from muslin_kernel.spark.reading.csv_fields import Dialect, Fields
from muslin_kernel.spark.reading.listing import File

# RE2 refuses an expression that is too large.
MOST_PLAIN_COLUMNS = 900
STAND_IN = b"\x1f"


@dataclass(frozen=True)
class Records:
    columns: list[Column]
    # Whether each has too few fields or too many.
    is_ragged: Column
    texts: Column


class Splitter:
    def __init__(self, dialect: Dialect, width: int) -> None:
        self.dialect, self.width = dialect, width
        self.suits_arrow = dialect.suits_arrow and width <= MOST_PLAIN_COLUMNS
        self.plain_line = self.line_of([None] * width)
        # Lines that Spark leaves out, though they may have the right number of fields.
        blank = [r"[\x00-\x09\x0b-\x20]+$"] * (width == 1 or dialect.separator <= " ")
        self.skipped = "|".join(f"^{start}" for start in [*blank, escaped(dialect.comment)] if start)

    def line_of(self, contents: list[str | None]) -> str:
        return escaped(self.dialect.separator).join(map(self.dialect.plain_field, contents))

    def is_all(self, block: bytes, line: str) -> bool:
        if not self.suits_arrow or (self.skipped and lines.has(block, f"(?m){self.skipped}")):
            return False
        return lines.has(block, rf"^(?:(?:{line})?\n)*$")

    def by_arrow(self, block: bytes, separator: str) -> list[Column]:
        if not block.strip(b"\n"):
            return [pa.array([], pa.string())] * self.width
        names = list(map(str, range(self.width)))
        table = csv.read_csv(
            # Arrow would drop a byte order mark that came first.
            pa.py_buffer(b"\n" + block),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 2),
            csv.ParseOptions(delimiter=separator, quote_char=self.dialect.quote or False, newlines_in_values=True),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return [column.combine_chunks() for column in table.columns]

    def by_python(self, rows: list[Fields], texts: Column) -> Records:
        fitted = [row if len(row) == self.width else (row + [None] * self.width)[: self.width] for row in rows]
        columns = zip(*fitted, strict=True) if rows else [()] * self.width
        is_ragged = pa.array([len(row) != self.width for row in rows], pa.bool_())
        return Records([pa.array(column, pa.string()) for column in columns], is_ragged, texts)

    def of_lines(self, block: bytes) -> Records:
        """Each line is a record."""
        dialect = self.dialect
        texts = lines.split(block, dialect.end.encode())
        is_blank = pc.match_substring_regex(
            texts, r"^[\x00-\x20]*$" + f"|^{escaped(dialect.comment)}" * bool(dialect.comment)
        )
        texts = texts.filter(pc.invert(is_blank))
        plain, separator = texts, dialect.separator
        if self.suits_arrow:
            is_plain = pc.match_substring_regex(texts.cast(pa.binary()), f"^{self.plain_line}$")
        elif (
            self.width <= MOST_PLAIN_COLUMNS
            and not (dialect.trims_start or dialect.trims_end)
            and dialect.quote.isascii()
        ):
            plain, separator = pc.replace_substring(texts, separator, STAND_IN), STAND_IN.decode()
            is_odd = pc.match_substring_regex(texts, rf"[{escaped(separator + dialect.quote)}\r\n]")
            is_plain = pc.and_not(pc.equal(pc.count_substring(plain, separator), self.width - 1), is_odd)
        else:
            is_plain = pa.repeat(False, len(texts))
        odd = self.by_python([dialect.split(line) for line in texts.filter(pc.invert(is_plain)).to_pylist()], texts)
        if not is_plain.true_count:
            return odd
        together = pa.ListArray.from_arrays([0, is_plain.true_count], plain.filter(is_plain))
        columns = self.by_arrow(pc.binary_join(together, "\n")[0].as_buffer().to_pybytes(), separator)
        is_ragged = pa.repeat(False, is_plain.true_count)
        if not is_plain.false_count:
            return Records(columns, is_ragged, texts)
        order = np.argsort(np.argsort(~is_plain.to_numpy(zero_copy_only=False), kind="stable"))
        pairs = zip([is_ragged, *columns], [odd.is_ragged, *odd.columns], strict=True)
        is_ragged, *columns = (pa.concat_arrays(pair).take(order) for pair in pairs)
        return Records(columns, is_ragged, texts)

    def of_stream(self, blocks: Iterator[bytes], needs_texts: bool) -> Iterator[Records]:
        """A record may go on over several lines, and so over several blocks."""
        rest = b""
        for block in blocks:
            block = rest + block
            whole = self.balanced(block)
            if whole and not needs_texts and self.is_all(whole, self.plain_line):
                columns, rest = self.by_arrow(whole, self.dialect.separator), block[len(whole) :]
                yield Records(columns, pa.repeat(False, len(columns[0])), pa.nulls(len(columns[0]), pa.string()))
                continue
            found = list(scan(block.decode(), self.dialect))
            rest = found.pop()[1].encode() if found and not found[-1][2] else b""
            yield self.by_python(
                [fields for fields, _, _ in found], pa.array([text for _, text, _ in found], pa.string())
            )
        for fields, text, _ in scan(rest.decode(), self.dialect):
            yield self.by_python([fields], pa.array([text]))

    def balanced(self, block: bytes) -> bytes:
        """Without the last lines, if a quote opens in them."""
        quote, end = self.dialect.quote.encode(), len(block)
        count = block.count(quote) if quote else 0
        while count % 2:
            start = block.rfind(b"\n", 0, end - 1) + 1
            count, end = count - block.count(quote, start, end), start
        return block[:end]


def scan(text: str, dialect: Dialect) -> Iterator[tuple[Fields, str, bool]]:
    """Each record's fields, its text, and whether it is whole."""
    position, end = 0, dialect.end
    while position < len(text):
        line = text[position : text.index(end, position)]
        if dialect.is_skipped(line):
            stop = position + len(line)
        elif not dialect.is_multiline or not dialect.quote or dialect.quote not in line:
            stop = position + len(line)
            yield dialect.split(line), line, True
        else:
            fields, stop = dialect.record(text, position)
            yield fields, text[position:stop], stop < len(text)
        position = stop + len(end)


def first_and_all(file: File, dialect: Dialect, encoding: str) -> tuple[Fields | None, bytes, Iterator[bytes]]:
    """The first record's fields and text, and the blocks from that record on."""
    by_first_end = dialect.is_multiline and not dialect.given_end
    blocks = (
        lines.blocks_by_first_end(file, encoding) if by_first_end else lines.blocks(file, encoding, dialect.given_end)
    )
    start, end = b"", dialect.end
    for block in blocks:
        start += block
        text = start.decode()
        for fields, own, is_whole in scan(text, dialect):
            if is_whole:
                found = re.search(f"(?:^|(?<={re.escape(end)})){re.escape(own + end)}", text)
                assert found
                return fields, (own + end).encode(), chain([text[found.start() :].encode()], blocks)
    unclosed = next(scan(start.decode(), dialect), None)
    return (unclosed[0], start, iter([start])) if unclosed else (None, b"", iter([]))
