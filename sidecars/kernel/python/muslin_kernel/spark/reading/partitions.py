"""Columns that are spelled in the names of folders, as `year=2024/`."""

from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.errors.exceptions.connect import SparkRuntimeException

from muslin_kernel.spark.files.options import Options, setting_of
from muslin_kernel.spark.files.patterns import Column
from muslin_kernel.spark.reading import inference, listing
from muslin_kernel.spark.reading.listing import File
from muslin_kernel.spark.reading.values import Spelling

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
TIMESTAMP = "yyyy-MM-dd HH:mm:ss[.SSSSSS]"


def parse(folder: str, bases: set[str]) -> tuple[str, dict[str, str | None]]:
    """Where the table would start, and the values on the way down from there."""
    start, values = folder, dict[str, str | None]()
    while "/" in start and start not in bases:
        parent, _, step = start.rpartition("/")
        name, has_value, value = step.partition("=")
        if has_value:
            values = {unquote(name): None if value == NO_VALUE else unquote(value), **values}
        elif values:
            break
        start = parent
    return start if values else folder, values


def discover(found: list[File], options: Options, given: pa.Schema | None) -> tuple[list[File], dict[str, Column]]:
    """The files to read, and for each column the value that each of them has."""
    if options.flag("recursiveFileLookup"):
        return found, {}
    base = listing.base_path(options, found)
    bases = {base} if base else {file.root for file in found}
    parsed = {folder: parse(folder, bases) for folder in {file.folder for file in found}}
    layouts = {tuple(map(str.lower, values)) for _, values in parsed.values() if values}
    if not layouts:
        return [file for file in found if file.folder == file.root], {}
    if len(starts := {start for start, _ in parsed.values()}) > 1:
        raise SparkRuntimeException(
            f"[CONFLICTING_DIRECTORY_STRUCTURES] Partitions start at several folders: {', '.join(sorted(starts))}. "
            'Set the option "basePath" to the root of the table, or load each folder and union them.'
        )
    if len(layouts) > 1:
        shown = "; ".join(sorted(map(", ".join, layouts)))
        raise SparkRuntimeException(f"[CONFLICTING_PARTITION_COLUMN_NAMES] Folders are partitioned by: {shown}.")
    kept = [file for file in found if parsed[file.folder][1]]
    rows = [parsed[file.folder][1].values() for file in kept]
    types = {field.name.lower(): field for field in given or []}
    columns = {}
    for name, texts in zip(parsed[kept[0].folder][1], zip(*rows, strict=True), strict=True):
        field = types.get(name.lower())
        columns[field.name if field else name] = typed(name, pa.array(texts, pa.string()), field, options)
    return kept, columns


def typed(name: str, texts: Column, field: pa.Field | None, options: Options) -> Column:
    lenient = Spelling(Options({"timeZone": options.zone}))
    infers = setting_of("spark.sql.sources.partitionColumnTypeInference.enabled", "true").lower() == "true"
    if field or not infers:
        kind = field.type if field else pa.string()
    else:
        strict = Spelling(Options({"timeZone": options.zone, "timestampFormat": TIMESTAMP}))
        kind = inference.widened(pa.null(), texts, strict)
        kind = pa.string() if pa.types.is_boolean(kind) else kind
    values = lenient.read(texts, kind)
    if values.null_count > texts.null_count:
        raise AnalysisException(f"[INVALID_PARTITION_VALUE] A value of the partition column `{name}` is no {kind}.")
    return values
