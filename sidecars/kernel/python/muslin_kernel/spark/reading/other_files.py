"""`spark.read.text`, and the format `binaryFile`."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.errors import AnalysisException

from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import lines, staging
from muslin_kernel.spark.reading.inference import TIMESTAMP
from muslin_kernel.spark.reading.listing import File
from muslin_kernel.spark.reading.staging import Request, Rows

BINARY_FILE = pa.schema(
    {"path": pa.string(), "modificationTime": TIMESTAMP, "length": pa.int64(), "content": pa.binary()}
)


def text(request: Request) -> Rows:
    schema = pa.schema({"value": pa.string()}) if request.schema is None else request.schema
    if schema.types != [pa.string()]:
        raise AnalysisException("Text data source supports only a single column, which is a string.")
    end, is_whole = request.options.get("lineSep"), request.options.flag("wholetext")

    def values(file: File) -> Iterator[Column]:
        """Spark takes the bytes for UTF-8, whatever `encoding` says."""
        if is_whole:
            return iter([pa.array([b"".join(lines.chunks(file)).decode(errors="replace")])] if file.size else [])
        return (lines.split(block, (end or "\n").encode()) for block in lines.blocks(file, "utf-8", end))

    batches = ((index, [column]) for index, file in enumerate(request.files) for column in values(file))
    return staging.staged(request.files, schema, batches)


def binary(request: Request) -> Rows:
    def row(file: File) -> list[Column]:
        url = file.url.replace("file:///", "file:/")
        values = url, int(file.modified * 1000) * 1000, file.size, file.on_disk.read_bytes()
        return [pa.array([value], kind) for value, kind in zip(values, BINARY_FILE.types, strict=True)]

    if request.schema not in (None, BINARY_FILE):
        raise AnalysisException("The schema of `binaryFile` cannot be changed.")
    batches = ((index, row(file)) for index, file in enumerate(request.files) if file.size)
    return staging.staged(request.files, BINARY_FILE, batches)
