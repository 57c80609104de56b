"""`spark.read.csv`.

One pass checks each block against a regular expression made from the columns' types, and infers them on the way.
If every block matches, Sail's own reader will agree with Spark, and gets the files. Otherwise they are parsed here.
"""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException, IllegalArgumentException

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.formats import check_types
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import inference, lines, staging
from muslin_kernel.spark.reading.csv_fields import Dialect, Fields
from muslin_kernel.spark.reading.csv_records import Records, Splitter, first_and_all
from muslin_kernel.spark.reading.listing import File
from muslin_kernel.spark.reading.staging import Malformed, Request, Rows, Tolerance
from muslin_kernel.spark.reading.values import Spelling

Given = TypeVar("Given")
Made = TypeVar("Made")
THREADS = min(os.cpu_count() or 1, 8)
# Types are first guessed from this much, so that the rest of the first block can be checked like any other.
SAMPLE_BYTES = 1 << 16
# One core reads this much in about a quarter of a second.
MOST_BYTES_IN_ORDER = 64 << 20


def in_threads(work: Callable[[Given], Made], inputs: Iterator[Given]) -> Iterator[Made]:
    """In order, and never far ahead."""
    with ThreadPoolExecutor(THREADS) as pool:
        ahead: deque[Future[Made]] = deque()
        for given in inputs:
            ahead.append(pool.submit(work, given))
            if len(ahead) > THREADS:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def column_names(header: Fields, null: str) -> list[str]:
    names = [None if name == null else name for name in header]
    counts = Counter(name.lower() for name in names if name)
    return [
        f"_c{i}" if not name else f"{name}{i}" if counts[name.lower()] > 1 else name for i, name in enumerate(names)
    ]


class Reader:
    def __init__(self, request: Request) -> None:
        self.files, self.options = request.files, request.options
        self.dialect, self.spelling, self.tolerance = (
            Dialect(self.options),
            Spelling(self.options),
            Tolerance(self.options),
        )
        self.has_header = self.options.flag("header")
        self.options.refuse(maxCharsPerColumn="-1")
        self.infers = self.options.flag("inferSchema") and request.schema is None
        self.header = b""
        self.schema: pa.Schema = self.by_first_record() if request.schema is None else request.schema
        check_types("CSV", self.schema, pa.types.is_nested)
        self.data = self.tolerance.data_of(self.schema)
        if len(self.data) > int(self.options.text("maxColumns", "20480")):
            raise IllegalArgumentException(f"There are {len(self.data)} columns, more than `maxColumns`.")
        self.splitter = Splitter(self.dialect, len(self.data))
        dialect = self.dialect
        # Until the files show otherwise.
        self.suits_sail = (
            self.splitter.suits_arrow
            and self.options.encoding == "utf-8"
            and len(self.data) == len(self.schema)
            and bool(dialect.quote)
            and not (dialect.null or dialect.empty or dialect.is_multiline or dialect.given_end)
            and not (dialect.separator.isalnum() or dialect.separator in "+-.: ")
            and not any(map(lines.is_compressed, self.files))
        )

    def by_first_record(self) -> pa.Schema:
        if not self.files:
            raise staging.cannot_infer("CSV")
        # Spark starts with the largest file.
        for file in sorted(self.files, key=lambda file: 0 if self.dialect.is_multiline else -file.size):
            fields, self.header, _ = first_and_all(file, self.dialect, self.options.encoding)
            if fields is not None:
                names = column_names(fields if self.has_header else [None] * len(fields), self.dialect.null)
                return pa.schema([(name, pa.string()) for name in names])
        return pa.schema([])

    def blocks(self, file: File, to_infer: bool = False) -> Iterator[bytes]:
        """Without the header."""
        fields, text, blocks = first_and_all(file, self.dialect, self.options.encoding)
        if fields is None:
            self.suits_sail &= file.size == 0
            return iter([])
        if self.suits_sail:
            with file.on_disk.open("rb") as content:
                start = content.read(len(text) + 3).removeprefix(b"\xef\xbb\xbf" * self.has_header)
            self.suits_sail = start.startswith(text[:-1]) and self.splitter.is_all(text, self.splitter.plain_line)
        if not self.has_header:
            return blocks
        if not self.options.flag("enforceSchema", True) and not to_infer:
            self.check_header(file, fields)
        # To inference, a header unlike the first file's is data.
        is_data = to_infer and text != self.header and not self.dialect.is_multiline
        self.suits_sail &= not is_data
        return blocks if is_data else filter(None, chain([next(blocks)[len(text) :]], blocks))

    def check_header(self, file: File, fields: Fields) -> None:
        if [(name or "").lower() for name in fields] != [name.lower() for name in self.data.names]:
            raise Malformed(f"CSV header does not conform to the schema. Header: {fields}. CSV file: {file.url}")

    def records(self, blocks: Iterator[bytes]) -> Iterator[Records]:
        if not self.dialect.is_multiline:
            return map(self.splitter.of_lines, blocks)
        return self.splitter.of_stream(blocks, len(self.data) < len(self.schema) or self.tolerance.mode == "FAILFAST")

    def texts(self, column: Column) -> Column:
        if self.dialect.empty:
            column = pc.if_else(pc.equal(column, ""), self.dialect.empty, column)
        is_null = pc.equal(column, self.dialect.null)
        return pc.if_else(is_null, None, column) if is_null.true_count else column

    def is_plain(self, block: bytes, types: list[pa.DataType]) -> bool:
        contents = [None if kind == pa.string() else self.spelling.usual(kind) for kind in types]
        return self.splitter.is_all(block, self.splitter.line_of(contents))

    def infer(self) -> None:
        types = [pa.null()] * len(self.data)

        def widen(blocks: Iterator[bytes]) -> None:
            for records in self.records(blocks):
                is_data = pc.not_equal(records.texts, self.header.decode().removesuffix(self.dialect.end))
                for index, column in enumerate(records.columns):
                    column = column.filter(is_data.fill_null(True)) if self.has_header else column
                    types[index] = inference.widened(types[index], self.texts(column), self.spelling)

        def checked(block: bytes) -> tuple[bytes, bool]:
            return block, self.is_plain(block, list(types))

        for file in self.files:
            blocks = self.blocks(file, to_infer=True)
            if self.dialect.is_multiline or self.dialect.null or self.dialect.empty or self.dialect.given_end:
                widen(blocks)
                continue
            first = next(blocks, b"")
            if pa.null() in types and (sample := first[: first.rfind(b"\n", 0, SAMPLE_BYTES) + 1]):
                widen(iter([sample]))
            # What was plain for a narrower type is plain for the wider one, except that a date is no plain timestamp.
            for block, is_plain in in_threads(checked, chain([first], blocks)):
                if not is_plain and not self.is_plain(block, types):
                    before = list(types)
                    widen(iter([block]))
                    were_dates = any(
                        old == pa.date32() and new == inference.TIMESTAMP
                        for old, new in zip(before, types, strict=True)
                    )
                    self.suits_sail = self.suits_sail and not were_dates and self.is_plain(block, types)
        inferred = dict(zip(self.data.names, types, strict=True))
        kinds = [inferred.get(name, pa.null()) for name in self.schema.names]
        self.schema = pa.schema(
            zip(self.schema.names, [pa.string() if k == pa.null() else k for k in kinds], strict=True)
        )
        self.data = self.tolerance.data_of(self.schema)

    def is_for_sail(self) -> bool:
        if not self.suits_sail or not self.options.flag("enforceSchema", True):
            return False
        if self.infers:
            return True
        blocks = (block for file in self.files for block in self.blocks(file))
        return all(in_threads(lambda block: self.is_plain(block, self.data.types), blocks)) and self.suits_sail

    def by_sail(self) -> Rows:
        folder = staging.linked(self.files, [index for index, file in enumerate(self.files) if file.size])
        options = {
            "sep": self.dialect.separator,
            "quote": self.dialect.quote,
            "escape": "",
            "header": str(self.has_header).lower(),
        }
        # With this option Sail does not split a file, which keeps its rows in order.
        options["multiLine"] = str(max(file.size for file in self.files) <= MOST_BYTES_IN_ORDER).lower()
        reader = engine().spark.read.schema(staging.spark_schema(self.schema.types)).options(**options)
        return Rows(self.schema, reader.csv(folder))

    def typed(self, file: File, records: Records) -> list[Column]:
        columns, is_bad = [], records.is_ragged
        for column, kind in zip(map(self.texts, records.columns), self.data.types, strict=True):
            columns.append(self.spelling.read(column, kind))
            if columns[-1].null_count > column.null_count and kind != pa.null():
                is_bad = pc.or_(is_bad, pc.and_(columns[-1].is_null(), column.is_valid()))
        return self.tolerance.apply(file, self.schema, columns, is_bad, records.texts)

    def batches(self) -> Iterator[tuple[int, list[Column]]]:
        found = (
            (index, records) for index, file in enumerate(self.files) for records in self.records(self.blocks(file))
        )
        return in_threads(lambda each: (each[0], self.typed(self.files[each[0]], each[1])), found)


def read(request: Request) -> Rows:
    reader = Reader(request)
    if not len(reader.data):
        if len(reader.schema):
            raise AnalysisException(
                "[UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN] The schema has no other column."
            )
        return staging.staged(request.files, reader.schema, [])
    if reader.infers:
        reader.infer()
    if any(file.size for file in request.files) and reader.is_for_sail():
        return reader.by_sail()
    return staging.staged(request.files, reader.schema, reader.batches())
