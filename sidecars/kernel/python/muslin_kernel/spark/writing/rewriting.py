"""What UPDATE, DELETE and MERGE share: each row takes the first clause that applies to it, or else is copied.

Sail cannot say which file a row is from, so the unit of rewriting is the partition. One whose rows were all copied
keeps its files.
"""

from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql.connect import functions
from pyspark.sql.types import DataType, StructField, StructType

from muslin_kernel.spark.maintaining.log import Json
from muslin_kernel.spark.writing import casting, defining, removing, schemas, staging, storing
from muslin_kernel.spark.writing.staging import BEFORE, COPIED, INSERTED, KIND, UPDATED
from muslin_kernel.spark.writing.transaction import Draft

CLAUSE = "muslin_clause"
# A column's name, and then those of fields within it.
Path = tuple[str, ...]


@dataclass(frozen=True)
class Clause:
    # One of those of `staging`.
    kind: str
    condition: Column
    values: dict[Path, Column] = field(default_factory=dict)
    origin: str = ""


@dataclass(frozen=True)
class Value:
    column: Column
    type: DataType


def old_name(position: int) -> str:
    return f"muslin_old_{position}"


def with_old(draft: Draft, rows: DataFrame, more: dict[str, Column]) -> DataFrame:
    """Adds a copy of each of the table's columns, under a name that no join makes ambiguous."""
    copies = [storing.column(name).alias(old_name(n)) for n, name in enumerate(draft.old.schema.names)]
    return rows.select("*", *copies, *(value.alias(name) for name, value in more.items()))


def rewrite(draft: Draft, rows: DataFrame, clauses: list[Clause], evolves: bool = False) -> None:
    """Stages `rows`, which come from `with_old`. A row that is not the table's must have a clause."""
    old = draft.old.schema
    names = [{path: f"muslin_new_{n}_{m}" for m, path in enumerate(clause.values)} for n, clause in enumerate(clauses)]
    new = [
        functions.when(clause.condition, value).alias(own[path])
        for clause, own in zip(clauses, names, strict=True)
        for path, value in clause.values.items()
    ]
    taken = first_of([(clause.condition, functions.lit(n)) for n, clause in enumerate(clauses)], functions.lit(-1))
    rows = rows.select(taken.alias(CLAUSE), *map(old_name, range(len(old))), *new)
    types = {column.name: column.dataType for column in rows.schema}
    values = [{path: Value(functions.col(name), types[name]) for path, name in own.items()} for own in names]
    for assigned in values if evolves else []:
        for path, value in assigned.items():
            defining.extend(draft, schemas.merged(draft.new.schema, holding(path, value.type), casts=True))
    for clause, assigned in zip(clauses, values, strict=True):
        check_assignments(draft.new.schema, clause, list(assigned))
    rows = with_kinds(rows, clauses, keeps_before=draft.new.has("delta.enableChangeDataFeed"))
    columns, computes = [], {}
    for position, column in enumerate(draft.new.schema):
        before = casting.null(column.dataType)
        if position < len(old):
            before = casting.stored(
                functions.col(old_name(position)), old[position].dataType, column.dataType, column.name
            )
        branches, unset = [], []
        for number, (clause, assigned) in enumerate(zip(clauses, values, strict=True)):
            applies = (functions.col(CLAUSE) == number) & ~functions.col(KIND).startswith(BEFORE)
            if own := within(assigned, column.name):
                branches.append((applies, assign(before, column, own)))
            elif clause.kind == INSERTED:
                branches.append((applies, storing.default_of(column)))
            if not own and (clause.kind == INSERTED or (clause.kind == UPDATED and not storing.is_identity(column))):
                unset.append(applies)
        columns.append(first_of(branches, before).alias(column.name))
        if unset and storing.is_computed(column):
            computes[column.name] = reduce(or_, unset)
    storing.store(draft, rows.select(*columns, KIND, CLAUSE), computes)


def first_of(branches: list[tuple[Column, Column]], otherwise: Column) -> Column:
    if not branches:
        return otherwise
    return reduce(lambda case, branch: case.when(*branch), branches[1:], functions.when(*branches[0])).otherwise(
        otherwise
    )


def with_kinds(rows: DataFrame, clauses: list[Clause], keeps_before: bool) -> DataFrame:
    """For the change data feed, an updated row is there twice: as it was, and as it will be."""

    def kinds(*names: str) -> Column:
        return functions.array(*map(functions.lit, names)) if keeps_before else functions.lit(names[0])

    branches = [
        (functions.col(CLAUSE) == n, kinds(f"{clause.kind}-{clause.origin}", *[BEFORE] * (clause.kind == UPDATED)))
        for n, clause in enumerate(clauses)
    ]
    kind = first_of(branches, kinds(COPIED))
    return rows.select("*", (functions.explode(kind) if keeps_before else kind).alias(KIND))


def holding(path: Path, data_type: DataType) -> StructType:
    return StructType([StructField(path[0], holding(path[1:], data_type) if path[1:] else data_type)])


def within(assigned: dict[Path, Value], name: str) -> dict[Path, Value]:
    return {path[1:]: value for path, value in assigned.items() if path[0].lower() == name.lower()}


def assign(before: Column, target: StructField, assigned: dict[Path, Value]) -> Column:
    if whole := assigned.get(()):
        by_name = not isinstance(whole.type, StructType) or not all(n.startswith("col") for n in whole.type.names)
        return casting.stored(whole.column, whole.type, target.dataType, target.name, by_name)
    assert isinstance(target.dataType, StructType)
    parts = [(inner, before.getField(inner.name), within(assigned, inner.name)) for inner in target.dataType]
    return functions.struct(*((assign(old, inner, own) if own else old).alias(inner.name) for inner, old, own in parts))


def check_assignments(schema: StructType, clause: Clause, paths: list[Path]) -> None:
    lowered = [[name.lower() for name in path] for path in paths]
    for path, key in zip(paths, lowered, strict=True):
        holder: DataType = schema
        for name in path:
            if not isinstance(holder, StructType) or not (found := casting.named(holder, name)):
                raise AnalysisException(
                    f"[UNRESOLVED_COLUMN] The table has no column or field `{'.'.join(path)}`. It has {schema.names}."
                )
            holder = found.dataType
            if clause.kind == INSERTED:
                storing.require_insertable(found)
            elif storing.is_identity(found):
                raise AnalysisException(
                    f"[DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED] UPDATE on IDENTITY column {name} is not supported."
                )
        if sum(other[: len(key)] == key for other in lowered) > 1:
            raise conflict(path)


def conflict(path: Path) -> AnalysisException:
    return AnalysisException(
        f"[DELTA_CONFLICT_SET_COLUMN] There is a conflict from these SET columns: {'.'.join(path)}."
    )


def replace_changed(draft: Draft, files: list[Json]) -> None:
    """`files` are those whose rows were rewritten."""
    copies = [file for file in draft.staged if file.kind == COPIED]
    before = removing.rows_by_partition(draft.old, files)
    copied = removing.rows_by_partition(draft.new, [file.action for file in copies])
    keys = removing.keys_of(draft.old, files)
    is_unchanged = not (draft.count(UPDATED) or draft.count(staging.DELETED))
    same = {key for key in keys if is_unchanged or (before and copied and before[key] == copied[key])}
    draft.removed += [file for file, key in zip(files, keys, strict=True) if key not in same]
    needless = zip(copies, removing.keys_of(draft.new, [file.action for file in copies]), strict=True)
    dropped = {file.local for file, key in needless if is_unchanged or key in same}
    draft.staged = [file for file in draft.staged if file.local not in dropped]
