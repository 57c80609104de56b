"""Frames of any library, as tables of text.

Invariant: a value is shown whole or not at all. Secrets are blanked later, by their text, which a cut would defeat.
"""

import html
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

MOST_ROWS = 1000
MOST_CHARACTERS = 1 << 18
LONGEST_VALUE = 2000
PRINTED_ROWS = 20
# A longer value pushes the rest of its own row aside, and leaves the other rows compact.
WIDEST_COLUMN = 40
ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t"})


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[str | None]]
    has_more: bool

    @classmethod
    def bounded(cls, columns: Iterable[object], rows: Iterable[Sequence[object]]) -> "Table":
        names, size = [str(name) for name in columns], 0
        kept: list[list[str | None]] = []
        for row in rows:
            if len(kept) == MOST_ROWS or size > MOST_CHARACTERS:
                return cls(names, kept, has_more=True)
            kept.append([text_of(value) for value in row])
            size += sum(len(text or "") + 1 for text in kept[-1])
        return cls(names, kept, has_more=False)

    def as_text(self) -> str:
        shown: list[Sequence[str | None]] = [self.columns, *self.rows[:PRINTED_ROWS]]
        grid = [["NULL" if text is None else text.translate(ESCAPES) for text in row] for row in shown]
        widths = [min(WIDEST_COLUMN, max(map(len, column))) for column in zip(*grid, strict=True)]
        lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in grid]
        rule = "-+-".join("-" * width for width in widths)
        return "\n".join([lines[0], rule, *lines[1:], f"({self.count(len(shown) - 1)})"])

    def as_html(self) -> str:
        def line(tag: str, row: Sequence[str | None]) -> str:
            cells = (f"<{tag}>{'NULL' if text is None else html.escape(text)}</{tag}>" for text in row)
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return (
            f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table>{self.count(len(self.rows))}"
        )

    def count(self, shown: int) -> str:
        total = f"{'more than ' * self.has_more}{len(self.rows)} row{'s' * (len(self.rows) != 1)}"
        return f"the first {shown} of {total}" if self.has_more or shown < len(self.rows) else total


def text_of(value: object) -> str | None:
    if value is None:
        return None
    text = str(bytes(value) if isinstance(value, bytearray) else value)
    return text if len(text) <= LONGEST_VALUE else f"({len(text)} characters)"


def is_a(value: object, module: str, name: str) -> bool:
    """Imports nothing: no value can be of a library that has not been imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def of(value: Any, summary: bool = False) -> Table | None:
    """`None` if it is no frame, and no list of records."""
    # One more row shows whether any are left out.
    wanted = MOST_ROWS + 1
    if is_a(value, "pyspark.sql", "DataFrame"):
        frame = value.summary() if summary else value
        return Table.bounded(frame.columns, frame.limit(wanted).collect())
    if is_a(value, "pandas", "Series") or is_a(value, "polars", "Series"):
        return of(value.to_frame(), summary)
    if is_a(value, "pandas", "DataFrame"):
        return of_pandas((value.describe(include="all") if summary else value).head(wanted))
    if is_a(value, "polars", "DataFrame") or is_a(value, "polars", "LazyFrame"):
        frame = (value.describe() if summary else value).lazy().head(wanted).collect()
        return Table.bounded(frame.columns, frame.iter_rows())
    if is_a(value, "pyarrow", "Table"):
        columns = (column.to_pylist() for column in value.slice(0, wanted).columns)
        return Table.bounded(value.column_names, zip(*columns, strict=True))
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        frame = value.describe() if summary else value
        return Table.bounded(frame.columns, frame.limit(wanted).fetchall())
    return of_records(value[:wanted]) if isinstance(value, list) and value else None


def of_pandas(frame: Any) -> Table:
    columns, rows = list(frame.columns), frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    # An index of bare numbers holds no data.
    if frame.index.name is None and frame.index.dtype.kind == "i":
        return Table.bounded(columns, rows)
    labelled = ([label, *row] for label, row in zip(frame.index, rows, strict=True))
    return Table.bounded([", ".join(str(name) for name in frame.index.names if name is not None), *columns], labelled)


def of_records(values: list[Any]) -> Table | None:
    if all(is_a(value, "pyspark.sql", "Row") and hasattr(value, "__fields__") for value in values):
        values = [value.asDict() for value in values]
    if not all(isinstance(value, dict) and value for value in values):
        return None
    columns = list(dict.fromkeys(key for record in values for key in record))
    return Table.bounded(columns, ([record.get(key) for key in columns] for record in values))
