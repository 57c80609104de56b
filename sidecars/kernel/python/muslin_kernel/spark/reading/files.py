"""A read of files on Sail: lists them, has the format's reader make rows of them, and adds the columns of folders."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files import patterns
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.reading import csv_files, json_files, listing, other_files, parquet_files, partitions
from muslin_kernel.spark.reading.staging import FILE, Request, Rows

SIZED_TEXT = re.compile(r"\b(var)?char\s*\(\s*\d+\s*\)", re.IGNORECASE)
READERS: dict[str, Callable[[Request], Rows]] = {
    "csv": csv_files.read,
    "json": json_files.read,
    "parquet": parquet_files.read,
    "text": other_files.text,
    "binaryfile": other_files.binary,
}


def given_schema(text: str) -> pa.Schema | None:
    """Whatever it says, every part of it may be null."""
    if not text:
        return None
    parsed = StructType.fromJson(json.loads(text)) if text.startswith("{") else engine().spark._parse_ddl(text)
    assert isinstance(parsed, StructType)
    # Sail makes strings of those that it parses.
    if SIZED_TEXT.search(parsed.simpleString() if text.startswith("{") else text):
        raise AnalysisException("[UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING] A read's schema cannot have char or varchar.")
    return pa.schema([(field.name, field.type) for field in to_arrow_schema(parsed.toNullable(), timezone="UTC")])


def check_names(fields: list[tuple[str, pa.DataType]]) -> None:
    seen = set()
    for name, kind in fields:
        if name.lower() in seen:
            raise AnalysisException(f"[COLUMN_ALREADY_EXISTS] The column `{name.lower()}` already exists.")
        seen.add(name.lower())
        check_names([(kind.field(index).name, kind.field(index).type) for index in range(kind.num_fields)])


def by_file(values: list[Any], kind: pa.DataType) -> Column:
    """Takes a value for each file. As it depends on nothing else, a filter on it saves reading files."""
    files = defaultdict(list)
    for index, value in enumerate(values):
        files[value].append(index)

    if len(files) <= 1:
        return parquet_files.cast(functions.lit(next(iter(files), None)), kind)
    position = functions.col(FILE).cast("int")
    (first, first_indexes), *others = files.items()
    choice = functions.when(position.isin(first_indexes), first)
    for value, indexes in others:
        choice = choice.when(position.isin(indexes), value)
    return parquet_files.cast(choice, kind)


def read(name: str, paths: list[str], options: Options, schema_text: str) -> DataFrame:
    if name not in READERS:
        raise Unsupported(
            f"the format `{name}` cannot be read on Sail",
            "read it with pandas and use `spark.createDataFrame`, or run the notebook on Apache Spark",
        )
    given = given_schema(schema_text)
    files, from_folders = partitions.discover(listing.files(paths, options), options, given)
    keys = {key.lower(): key for key in from_folders}
    data = None if given is None else pa.schema([field for field in given if field.name.lower() not in keys])
    rows = READERS[name](Request(files, options, data))
    check_names([(field.name, field.type) for field in rows.schema])
    return rows.frame.select(*named(rows, from_folders).values())


def named(rows: Rows, from_folders: dict[str, patterns.Column]) -> dict[str, Column]:
    """By their names in lower case."""
    columns = {
        field.name.lower(): functions.col(f"c{index}").alias(field.name) for index, field in enumerate(rows.schema)
    }
    for key, values in from_folders.items():
        columns[key.lower()] = by_file(values.cast(pa.string()).to_pylist(), values.type).alias(key)
    return columns
