"""How each format turns batches of rows into one file."""

import codecs
import gzip
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import AnalysisException, IllegalArgumentException

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.files import rendering
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import Column, joined

# By Spark's name: how the file's name ends.
TEXT_CODECS = {"none": "", "uncompressed": "", "gzip": ".gz", "bzip2": ".bz2"}
PARQUET_CODECS = {"none": "", "uncompressed": "", "snappy": ".snappy", "gzip": ".gz", "zstd": ".zstd"}
ROWS_IN_A_GROUP = 1 << 18


@dataclass(frozen=True)
class Format:
    ending: str
    # Gives something with `write(batch)` and `close()`.
    open: Callable[[Path], Any]


class ParquetFile:
    def __init__(self, schema: pa.Schema, codec: str, path: Path) -> None:
        self.writer = pq.ParquetWriter(path, schema, compression=codec, store_schema=False)
        self.waiting: list[pa.RecordBatch] = []

    def write(self, batch: pa.RecordBatch) -> None:
        self.waiting.append(batch)
        if sum(map(len, self.waiting)) >= ROWS_IN_A_GROUP or sum(held.nbytes for held in self.waiting) > 1 << 26:
            self.flush()

    def flush(self) -> None:
        if self.waiting:
            self.writer.write_table(pa.Table.from_batches(self.waiting))
        self.waiting = []

    def close(self) -> None:
        self.flush()
        self.writer.close()


class TextFile:
    def __init__(self, lines: Callable[[Any], Column], header: Column | None, options: Options, path: Path) -> None:
        self.lines, self.line_end = lines, options.text("lineSep", "\n")
        self.file = gzip.open(path, "wb", 6) if path.suffix == ".gz" else pa.output_stream(path)  # noqa: SIM115
        self.encoder = codecs.getincrementalencoder(options.encoding)("replace")
        if header is not None:
            self.write_lines(header)

    def write(self, batch: pa.RecordBatch) -> None:
        self.write_lines(self.lines(batch))

    def write_lines(self, lines: Column) -> None:
        whole = pa.ListArray.from_arrays([0, len(lines)], joined(lines, self.line_end))
        self.file.write(self.encoder.encode(pa.compute.binary_join(whole, "")[0].as_py()))

    def close(self) -> None:
        self.file.close()


def ending_of(codec: str, known: dict[str, str]) -> str:
    if codec in known:
        return known[codec]
    if codec in ("snappy", "lz4", "lz4_raw", "deflate", "lzo", "brotli", "zstd"):
        raise Unsupported(f"this format cannot be written with `{codec}` on Sail", f"use one of {', '.join(known)}")
    raise IllegalArgumentException(f"[CODEC_NOT_AVAILABLE] The codec {codec} is not available.")


def check_types(name: str, schema: pa.Schema, is_wrong: Callable[[pa.DataType], bool]) -> None:
    for field in schema:
        if is_wrong(field.type):
            raise AnalysisException(
                f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] The {name} datasource doesn't support the column "
                f"`{field.name}` of the type {field.type}."
            )


def text_format(ending: str, lines: Callable[[Any], Column], options: Options, header: Column | None = None) -> Format:
    ending += ending_of((options.get("compression", "codec") or "none").lower(), TEXT_CODECS)
    return Format(ending, partial(TextFile, lines, header, options))


def csv(schema: pa.Schema, options: Options) -> Format:
    check_types("CSV", schema, lambda kind: pa.types.is_nested(kind) or pa.types.is_binary(kind))
    options.refuse(charToEscapeQuoteEscaping=options.character("escape", "\\"), locale="en-US")
    header = (
        rendering.csv_lines([pa.array([name]) for name in schema.names], options) if options.flag("header") else None
    )
    extension = options.text("extension", "csv")
    if not extension.isalpha():
        raise IllegalArgumentException("[INVALID_PARAMETER_VALUE.EXTENSION] An extension is made of letters.")
    return text_format(f".{extension}", lambda batch: rendering.csv_lines(batch.columns, options), options, header)


def json(schema: pa.Schema, options: Options) -> Format:
    options.refuse(pretty="false", writeNonAsciiCharacterAsCodePoint="false", locale="en-US")
    keeps = (
        options.or_setting("ignoreNullFields", "spark.sql.jsonGenerator.ignoreNullFields", "true").lower() == "false"
    )
    return text_format(".json", lambda batch: rendering.json_value(batch.to_struct_array(), options, keeps), options)


def text(schema: pa.Schema, options: Options) -> Format:
    check_types("Text", schema, lambda kind: not pa.types.is_string(kind))
    if len(schema) != 1:
        raise AnalysisException(f"Text data source supports only a single column, and you have {len(schema)} columns.")
    options.refuse(encoding="utf-8")
    return text_format(".txt", lambda batch: batch[0].fill_null(""), options)


def parquet(schema: pa.Schema, options: Options) -> Format:
    check_types("Parquet", schema, pa.types.is_null)
    codec = options.get("compression", "parquet.compression")
    codec = (codec or options.or_setting("compression", "spark.sql.parquet.compression.codec", "snappy")).lower()
    ending = ending_of(codec, PARQUET_CODECS)
    return Format(f"{ending}.parquet", partial(ParquetFile, schema, codec if ending else "none"))


FORMATS = {"csv": csv, "json": json, "text": text, "parquet": parquet}
ALIASES = {
    "com.databricks.spark.csv": "csv",
    "org.apache.spark.sql.json": "json",
    "org.apache.spark.sql.parquet": "parquet",
}


def is_kusto(name: str) -> bool:
    return name.lower() in ("com.microsoft.kusto.spark.datasource", "com.microsoft.kusto.spark.synapse.datasource")


def short_name(given: str) -> str:
    return ALIASES.get(given.lower(), given.lower())
