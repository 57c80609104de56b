"""`DataFrame.write` to a path, in any format but Delta.

Sail's writers would scatter the rows over several files and ignore most options, so its rows are streamed into files
in the scratch folder. The target is touched only when all of them are whole.
"""

import re
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.errors import AnalysisException
from pyspark.sql.connect import proto
from pyspark.sql.pandas.types import to_arrow_schema

from muslin_kernel.context import session
from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import guard
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files import formats, patterns, places, rendering
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.files.places import Place

Write = proto.WriteOperation
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
UNSAFE_IN_A_FOLDER = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")
# Beyond this, the file that was opened first is finished, and its folder gets another if it needs one.
MOST_OPEN_FILES = 200


def write(command: proto.Command) -> None:
    """Its relations must have been rewritten."""
    operation = command.write_operation
    options = Options(operation.options)
    path = operation.path or options.get("path")
    if not path:
        raise AnalysisException("Expected exactly one path to be specified, but got none.")
    guard.refuse_reserved(places.url_for_apache_spark(path), is_tree=operation.mode == Write.SAVE_MODE_OVERWRITE)
    if engine().sail is None:
        operation.options.pop("path", None)
        operation.path = places.url_for_apache_spark(path)
        engine().spark.client.execute_command(command)
        return
    name, target = formats.short_name(operation.source), places.place_of(path)
    if name not in formats.FORMATS:
        raise Unsupported(f"`{name}` cannot be written on Sail", f"write one of delta, {', '.join(formats.FORMATS)}")
    if operation.HasField("bucket_by") or operation.sort_column_names or operation.clustering_columns:
        raise AnalysisException("'save' does not support bucketBy, sortBy or clusterBy.")
    schema = to_arrow_schema(engine().frame(operation.input).schema.toNullable(), timezone="UTC")
    keys = list(operation.partitioning_columns)
    schema = with_partition_columns(schema, keys)
    layout = formats.FORMATS[name](pa.schema([field for field in schema if field.name not in keys]), options)
    if operation.mode not in (Write.SAVE_MODE_APPEND, Write.SAVE_MODE_OVERWRITE) and target.kind():
        if operation.mode == Write.SAVE_MODE_IGNORE:
            return
        raise AnalysisException(
            f'[PATH_ALREADY_EXISTS] Path {target.url} already exists. Set mode as "overwrite" to replace it.'
        )
    overwrites = operation.mode == Write.SAVE_MODE_OVERWRITE
    mode = options.or_setting("partitionOverwriteMode", "spark.sql.sources.partitionOverwriteMode", "static").lower()
    if mode not in ("static", "dynamic"):
        raise AnalysisException(f"partitionOverwriteMode can be static or dynamic, not `{mode}`.")
    with tempfile.TemporaryDirectory(dir=session().scratch) as folder:
        most_rows = int(options.or_setting("maxRecordsPerFile", "spark.sql.files.maxRecordsPerFile", "0"))
        with Parts(Path(folder), layout, most_rows) as parts:
            for inner, task, rows in shares(operation.input, schema, keys, options):
                parts.write(inner, task, rows)
            if not keys and not parts.names:
                parts.start("", 0)
        commit(Path(folder), parts.names, target, overwrites, is_dynamic=bool(keys) and mode == "dynamic")


def with_partition_columns(schema: pa.Schema, wanted: list[str]) -> pa.Schema:
    """They are spelled as `partitionBy` spells them."""
    lowered = [name.lower() for name in schema.names]
    if twice := next((name for name in lowered if lowered.count(name) > 1), None):
        raise AnalysisException(f"[COLUMN_ALREADY_EXISTS] The column `{twice}` already exists.")
    if missing := next((name for name in wanted if name.lower() not in lowered), None):
        raise AnalysisException(f"Partition column `{missing}` not found in schema {', '.join(schema.names)}.")
    keys = [schema.field(lowered.index(name.lower())) for name in wanted]
    if nested := next((key for key in keys if pa.types.is_nested(key.type)), None):
        raise AnalysisException(f"[INVALID_PARTITION_COLUMN_DATA_TYPE] Cannot partition by `{nested.name}`.")
    if len(keys) == len(schema):
        raise AnalysisException("[ALL_PARTITION_COLUMNS_NOT_ALLOWED] No column is left to write in the files.")
    spelled = {name.lower(): name for name in wanted}
    return pa.schema([field.with_name(spelled.get(field.name.lower(), field.name)) for field in schema])


def batches(relation: proto.Relation, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Sail's are small, and each costs a call of every function that spells a column."""
    waiting: list[pa.Table] = []
    for table in engine().spark.client.to_table_as_iterator(proto.Plan(root=relation), {}):
        if isinstance(table, pa.Table):
            waiting.append(table.rename_columns(schema.names).cast(schema))
        if sum(held.nbytes for held in waiting) > 1 << 22:
            yield from pa.concat_tables(waiting).combine_chunks().to_batches()
            waiting = []
    if waiting:
        yield from pa.concat_tables(waiting).combine_chunks().to_batches()


def shares(
    relation: proto.Relation, schema: pa.Schema, keys: list[str], options: Options
) -> Iterator[tuple[str, int, pa.RecordBatch]]:
    """Rows, with their folder and the number of the task that would have written them."""
    tasks = relation.repartition.num_partitions if relation.repartition.shuffle else 1
    # Sail would drop a sort that comes before these.
    while relation.HasField("repartition"):
        relation = relation.repartition.input
    for batch in batches(relation, schema):
        for inner, rows in by_folder(batch, keys, options):
            for task in range(min(tasks, len(rows))):
                yield inner, task, rows.take(np.arange(task, len(rows), tasks)) if tasks > 1 else rows


def by_folder(batch: pa.RecordBatch, keys: list[str], options: Options) -> Iterator[tuple[str, pa.RecordBatch]]:
    if not keys:
        yield "", batch
        return
    values = {f"key{index}": folder_value(batch[key], options) for index, key in enumerate(keys)}
    groups = pa.table({**values, "row": np.arange(len(batch))}).group_by(list(values), use_threads=False)
    found, data = groups.aggregate([("row", "list")]), batch.drop_columns(keys)
    for group, rows in zip(found.select(list(values)).to_pylist(), found["row_list"], strict=True):
        steps = [f"{safe(key)}={safe(value or NO_VALUE)}/" for key, value in zip(keys, group.values(), strict=True)]
        yield "".join(steps), data.take(rows.values)


def folder_value(values: patterns.Column, options: Options) -> patterns.Column:
    if pa.types.is_timestamp(values.type):
        text = patterns.written(values, "yyyy-MM-dd HH:mm:ss.SSSSSS", options.zone)
        return pc.replace_substring_regex(pc.ascii_rtrim(text, "0"), r"\.$", "")
    return rendering.plain(values, Options({})).fill_null("")


def safe(text: str) -> str:
    return UNSAFE_IN_A_FOLDER.sub(lambda match: f"%{ord(match[0]):02X}", text)


class Parts(ExitStack):
    """The `part-` files of one write."""

    def __init__(self, root: Path, layout: formats.Format, most_rows: int) -> None:
        super().__init__()
        self.root, self.layout, self.most_rows = root, layout, most_rows if most_rows > 0 else 1 << 62
        self.job, self.names = uuid.uuid4(), list[str]()
        self.started: dict[tuple[str, int], int] = {}
        # Each with the number of rows that it has room for.
        self.open: dict[tuple[str, int], tuple[Any, int]] = {}
        self.callback(lambda: [file.close() for file, _ in self.open.values()])

    def start(self, inner: str, task: int) -> None:
        if len(self.open) >= MOST_OPEN_FILES:
            self.open.pop(next(iter(self.open)))[0].close()
        count = self.started[inner, task] = self.started.get((inner, task), -1) + 1
        self.names.append(f"{inner}part-{task:05}-{self.job}{'.' if inner else '-'}c{count:03}{self.layout.ending}")
        (self.root / inner).mkdir(parents=True, exist_ok=True)
        self.open[inner, task] = self.layout.open(self.root / self.names[-1]), self.most_rows

    def write(self, inner: str, task: int, rows: pa.RecordBatch) -> None:
        while len(rows):
            if (inner, task) not in self.open:
                self.start(inner, task)
            file, room = self.open[inner, task]
            file.write(rows.slice(0, room))
            self.open[inner, task] = file, room - len(rows)
            if room <= len(rows):
                self.open.pop((inner, task))[0].close()
            rows = rows.slice(min(room, len(rows)))


def at_once(work: Callable[[int], None], indexes: range) -> None:
    """The host waits for the disk after each file."""
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, indexes))


def commit(folder: Path, names: list[str], target: Place, overwrites: bool, is_dynamic: bool) -> None:
    """The new files arrive under a hidden name, and the old ones go only after that."""
    kind = target.kind()
    if kind == "file" and not overwrites:
        raise AnalysisException(f"[PATH_ALREADY_EXISTS] {target.url} is a file, so no files can be added to it.")
    hidden = f"_temporary-{uuid.uuid4()}"
    arrivals = target / (f"../{hidden}" if kind == "file" else hidden)
    arrivals.make_folder()
    try:
        at_once(lambda index: (arrivals / str(index)).put(folder / names[index]), range(len(names)))
    except BaseException:
        arrivals.remove()
        raise
    folders = sorted({name.rpartition("/")[0] for name in names})
    if kind == "file":
        target.remove()
    elif overwrites:
        for old in [target / inner for inner in folders] if is_dynamic else [target]:
            inside = list(old.entries(recursive=False)) if old.kind() else []
            for name in {name for name, _ in inside} - {hidden}:
                (old / name).remove()
    for place in [target / inner for inner in folders]:
        if not place.kind():
            place.make_folder()
    at_once(lambda index: (target / names[index]).take(arrivals / str(index)), range(len(names)))
    arrivals.remove()
    if not (overwrites and is_dynamic):
        (folder / "_SUCCESS").touch()
        (target / "_SUCCESS").put(folder / "_SUCCESS")
