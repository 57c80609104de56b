"""`spark.read.json`. Arrow parses each block of lines that it reads as Spark would, and Python parses the others."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json
from pyspark.errors.exceptions.connect import SparkException

from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import json_values, lines, staging
from muslin_kernel.spark.reading.json_text import Parser
from muslin_kernel.spark.reading.json_types import Shape, Shapes, merged
from muslin_kernel.spark.reading.listing import File
from muslin_kernel.spark.reading.staging import Request, Rows, Tolerance
from muslin_kernel.spark.reading.values import Spelling

ONE_OBJECT_A_LINE = r"^(?:\{[^\n]*\}\n)*$"
# Numbers that Arrow reads in its own way, and a null that starts an array, which it can misplace.
NOT_FOR_ARROW = r"[:,\[]\s*(?:-?(?:\d{19}|Inf|NaN))|\[\s*null"
# Stands for a record that is not an object.
CORRUPT = object()


def suits_arrow(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind) or pa.types.is_list(kind):
        return all(suits_arrow(kind.field(index).type) for index in range(kind.num_fields))
    return pa.types.is_integer(kind) or kind in (pa.float64(), pa.string(), pa.bool_())


def by_arrow(block: bytes, schema: pa.Schema | None) -> pa.Table | None:
    if lines.has(block, ONE_OBJECT_A_LINE) and not lines.has(block, NOT_FOR_ARROW):
        reading = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        parsing = arrow_json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "ignore")
        with suppress(pa.ArrowInvalid):
            table = arrow_json.read_json(pa.py_buffer(block), reading, parsing)
            table.validate(full=True)
            return table if table.num_columns and len(table) == block.count(b"\n") else None
    return None


class Reader:
    def __init__(self, request: Request) -> None:
        self.files, self.options = request.files, request.options
        self.parser, self.spelling, self.tolerance = (
            Parser(self.options),
            Spelling(self.options),
            Tolerance(self.options),
        )
        self.is_multiline, self.end = self.options.flag("multiLine"), self.options.get("lineSep")
        self.has_plain_lines = not self.is_multiline and self.end in (None, "\n")

    def blocks(self, file: File) -> Iterator[bytes]:
        encoding = self.options.encoding
        if not self.is_multiline:
            return lines.blocks(file, encoding, self.end)
        if not self.options.get("encoding", "charset"):
            encoding = json.detect_encoding(next(lines.chunks(file), b"")).removesuffix("-sig")
        return iter([b"".join(lines.in_utf8(file, encoding))])

    def records(self, block: bytes, keeps_text: bool) -> Iterator[tuple[Any, str]]:
        """Each is an object or `CORRUPT`, with the text that it came from."""
        whole = block.decode()
        for text in [whole] if self.is_multiline else whole.split(self.end or "\n"):
            if self.parser.skip(text, 0) == len(text):
                continue
            try:
                value = self.parser.first(text, keeps_text)
            except (ValueError, RecursionError):
                value = CORRUPT
            found = value if isinstance(value, list) else [value]
            are_objects = all(isinstance(member, dict) for member in found)
            yield from ((member, text) for member in (found if are_objects else [CORRUPT]))

    def infer(self) -> pa.Schema:
        if not self.files:
            raise staging.cannot_infer("JSON")
        shapes = Shapes(self.options, self.spelling)
        shape: Shape = {}
        for file in self.files:
            for block in self.blocks(file):
                if self.has_plain_lines and shapes.suits_arrow and (table := by_arrow(block, None)):
                    shape = merged(shape, shapes.of_column(table.to_struct_array().combine_chunks()))
                    continue
                values = [value for value, _ in self.records(block, keeps_text=False)]
                objects = [value for value in values if value is not CORRUPT]
                shape = merged(shape, shapes.of(objects))
                if len(objects) < len(values) and self.tolerance.mode == "FAILFAST":
                    raise SparkException(
                        f"[MALFORMED_RECORD_IN_PARSING] A record of {file.url} is malformed. Parse Mode: FAILFAST."
                    )
                if len(objects) < len(values) and self.tolerance.mode != "DROPMALFORMED":
                    shape[self.tolerance.column] = pa.string()
        return pa.schema(list(shapes.settled(shape) or []))

    def typed(self, file: File, block: bytes, schema: pa.Schema, keeps_text: bool) -> list[Column]:
        records = list(self.records(block, keeps_text))
        kind = pa.struct(list(self.tolerance.data_of(schema)))
        rows, bad = json_values.column([value for value, _ in records], kind, self.spelling)
        # One bad member spoils all those of an array, which share their text.
        spoiled = {id(records[index][1]) for index in bad}
        bad = {index for index, (_, text) in enumerate(records) if id(text) in spoiled}
        is_bad = pa.array([index in bad for index in range(len(records))], pa.bool_())
        is_shown = self.tolerance.column in schema.names or self.tolerance.mode == "FAILFAST"
        texts = pa.array(
            [text if is_shown and index in bad else None for index, (_, text) in enumerate(records)], pa.string()
        )
        return self.tolerance.apply(file, schema, rows.flatten(), is_bad, texts)

    def batches(self, schema: pa.Schema) -> Iterator[tuple[int, list[Column]]]:
        data = self.tolerance.data_of(schema)
        # Arrow leaves dates and times as text.
        loose = pa.schema(
            [field.with_type(pa.string()) if pa.types.is_temporal(field.type) else field for field in data]
        )
        tries_arrow, keeps_text = self.has_plain_lines and suits_arrow(pa.struct(list(loose))), False
        for index, file in enumerate(self.files):
            for block in self.blocks(file):
                if tries_arrow and (table := by_arrow(block, loose)):
                    parsed = [column.combine_chunks() for column in table.columns]
                    columns = [
                        c if c.type == k else self.spelling.read(c, k) for c, k in zip(parsed, data.types, strict=True)
                    ]
                    if [column.null_count for column in columns] == [column.null_count for column in parsed]:
                        fine, texts = pa.repeat(False, len(table)), pa.nulls(len(table), pa.string())
                        yield index, self.tolerance.apply(file, schema, columns, fine, texts)
                        continue
                try:
                    yield index, self.typed(file, block, schema, keeps_text)
                except json_values.NeedsText:
                    keeps_text = True
                    yield index, self.typed(file, block, schema, keeps_text)


def read(request: Request) -> Rows:
    reader = Reader(request)
    schema = reader.infer() if request.schema is None else request.schema
    if schema.names == [reader.tolerance.column]:
        return staging.failing(
            request.files,
            schema,
            "[UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN] No record is a JSON object. "
            "If a record takes several lines, set the option `multiLine`.",
        )
    return staging.staged(request.files, schema, reader.batches(schema) if len(schema) else [])
