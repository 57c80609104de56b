"""How rows reach Sail: through a folder in the session's scratch, which holds the files as they were at the read.

Every frame made here has the column `FILE`, the position of each row's file among those of the read.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from muslin_kernel.context import session
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading.listing import File

FILE = "__muslin_file"
# By their folder.
FILES: dict[str, list[File]] = {}


class Malformed(Exception):
    """Spark would accept the read, and fail at the first action."""


@dataclass(frozen=True)
class Request:
    files: list[File]
    options: Options
    # Without the columns that come from folders.
    schema: pa.Schema | None


@dataclass(frozen=True)
class Rows:
    schema: pa.Schema
    # Its columns are `c0`, `c1`, and so on.
    frame: DataFrame


def numbered(types: Iterable[pa.DataType]) -> pa.Schema:
    return pa.schema([*((f"c{index}", kind) for index, kind in enumerate(types)), (FILE, pa.int32())])


def new_folder(files: list[File]) -> Path:
    folder = tempfile.mkdtemp(prefix="read-", dir=session().scratch)
    FILES[folder] = files
    return Path(folder)


def linked(files: list[File], wanted: Iterable[int]) -> str:
    """Sail would take a name like `a[1]%20.csv` for something else, and cannot tell a row's file but by its folder."""
    folder = new_folder(files)
    for index in wanted:
        (link := folder / f"{FILE}={index}" / "data").parent.mkdir()
        try:
            os.link(files[index].on_disk.resolve(), link)
        except OSError:
            shutil.copyfile(files[index].on_disk, link)
    return str(folder)


def staged(files: list[File], schema: pa.Schema, batches: Iterable[tuple[int, list[Column]]]) -> Rows:
    """Each batch comes with the position of its file."""
    folder, layout = new_folder(files), numbered(schema.types)
    try:
        # Sail would split a file that is no stream, and then take its rows in any order.
        with pa.ipc.new_stream(str(folder / "rows.arrow"), layout) as writer:
            for index, columns in batches:
                position = pa.repeat(pa.scalar(index, pa.int32()), len(columns[0]))
                writer.write_table(pa.table([*columns, position], layout), max_chunksize=1 << 15)
    except Malformed as error:
        return failing(files, schema, str(error))
    return Rows(schema, engine().spark.read.format("arrow").load(str(folder)))


def failing(files: list[File], schema: pa.Schema, message: str) -> Rows:
    row = staged(files, schema, [(0, [pa.nulls(1, kind) for kind in schema.types])])
    return Rows(schema, row.frame.where(functions.raise_error(functions.lit(message)).isNull()))


def cannot_infer(name: str) -> AnalysisException:
    return AnalysisException(
        f"[UNABLE_TO_INFER_SCHEMA] Unable to infer schema for {name}. It must be specified manually."
    )


def spark_schema(types: Iterable[pa.DataType]) -> StructType:
    return from_arrow_schema(numbered(types), prefer_timestamp_ntz=True)


class Tolerance:
    """What becomes of a record that does not fit."""

    def __init__(self, options: Options) -> None:
        self.mode = options.text("mode", "PERMISSIVE").upper()
        self.column = options.or_setting(
            "columnNameOfCorruptRecord", "spark.sql.columnNameOfCorruptRecord", "_corrupt_record"
        )
        options.refuse(singleVariantColumn=None)
        if float(options.text("samplingRatio", "1")) <= 0:
            raise IllegalArgumentException("samplingRatio must be greater than 0.")

    def data_of(self, schema: pa.Schema) -> pa.Schema:
        if self.column in schema.names and schema.field(self.column).type != pa.string():
            raise AnalysisException("[INVALID_CORRUPT_RECORD_TYPE] The column for corrupt records must be a string.")
        return pa.schema([field for field in schema if field.name != self.column])

    def apply(
        self, file: File, schema: pa.Schema, columns: list[Column], is_bad: Column, texts: Column
    ) -> list[Column]:
        """`columns` are those of the data."""
        if is_bad.true_count and self.mode == "FAILFAST":
            shown = (texts.filter(is_bad)[0].as_py() or "")[:200]
            raise Malformed(
                f"[MALFORMED_RECORD_IN_PARSING] A record of {file.url} is malformed: {shown}. Parse Mode: FAILFAST. "
                "To process malformed records as null result, try setting the option 'mode' as 'PERMISSIVE'."
            )
        if self.column in schema.names:
            position = schema.names.index(self.column)
            columns = [*columns[:position], pa.compute.if_else(is_bad, texts, None), *columns[position:]]
        is_dropping = is_bad.true_count and self.mode == "DROPMALFORMED"
        return [column.filter(pa.compute.invert(is_bad)) for column in columns] if is_dropping else columns
