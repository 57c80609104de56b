"""CREATE TABLE and REPLACE TABLE, for SQL and for the writers alike."""

from dataclasses import dataclass
from enum import Enum

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import guard, names
from muslin_kernel.spark.files.options import Options
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.writing import casting, loading, schemas
from muslin_kernel.spark.writing.defining import Definition
from muslin_kernel.spark.writing.transaction import NO_OPTIONS, Draft, transact


class How(Enum):
    CREATE = "CREATE TABLE"
    IF_MISSING = "CREATE TABLE IF NOT EXISTS"
    REPLACE = "REPLACE TABLE"
    EITHER = "CREATE OR REPLACE TABLE"

    @property
    def replaces(self) -> bool:
        return self in (How.REPLACE, How.EITHER)


@dataclass(frozen=True)
class Target:
    """A table's name, and the folder that a LOCATION or the option `path` gives it."""

    named: names.Table
    location: str | None = None

    @property
    def table(self) -> names.Table:
        return names.at(self.location) if self.location else self.named

    @property
    def is_elsewhere(self) -> bool:
        return self.table.url.rstrip("/") != self.named.url.rstrip("/")

    def admits(self, how: How) -> bool:
        """Settles what the name alone can. False if there is nothing to do."""
        if how.replaces:
            guard.before_write(self.table)
        # A table that exists is left as it is, and may be given another name.
        elif (reason := guard.refusal(self.table.url)) and not self.table.exists():
            raise AnalysisException(reason)
        if not self.is_elsewhere:
            return True
        if self.named.lakehouse is None:
            raise AnalysisException(
                f"[DELTA_AMBIGUOUS_PATHS_IN_CREATE_TABLE] {self.named.shown} cannot have a LOCATION."
            )
        if not self.named.exists():
            guard.refuse_reserved(self.named.url)
            return True
        if how.replaces:
            raise AnalysisException(
                f"[DELTA_TABLE_LOCATION_MISMATCH] The existing table {self.named.shown} is not at {self.location}."
            )
        if how == How.CREATE:
            raise already_exists(self.named)
        return False

    def register(self) -> None:
        if self.location and self.is_elsewhere:
            self.named.register_at(self.location)


def already_exists(table: names.Table) -> AnalysisException:
    return AnalysisException(
        f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create table or view {table.shown} because it already exists. "
        "Choose a different name, drop or replace the existing object, or add the IF NOT EXISTS clause."
    )


def require_delta(provider: str) -> None:
    if provider.lower() not in ("", "delta"):
        hint = "make it a Delta table, or save the files under Files/ and read them by their path"
        raise Unsupported(f"a table must be a Delta table here, and not `{provider}`", hint)


def create(
    target: Target, how: How, content: DataFrame | StructType, definition: Definition, options: Options = NO_OPTIONS
) -> None:
    """Gives a table the rows of a frame of the engine's, or only columns. It works on Sail alone."""
    rows = None if isinstance(content, StructType) else content
    operation = (how if how.replaces else How.CREATE).value + ("" if rows is None else " AS SELECT")

    def work(draft: Draft) -> Commit | None:
        if draft.exists and not how.replaces:
            if target.is_elsewhere:
                require_adoptable(draft, content, definition)
            elif how == How.CREATE:
                raise already_exists(target.named)
            return None
        if how == How.REPLACE:
            draft.existing()
        if draft.exists and rows is not None and draft.options.get("replaceWhere"):
            return loading.save(draft, rows, loading.OVERWRITE, definition)
        schema = content if isinstance(content, StructType) else schemas.storable(content.schema)
        return loading.create(draft, rows, schema, definition, operation)

    if target.admits(how):
        transact(target.table, work, options)
        target.register()


def require_adoptable(draft: Draft, content: DataFrame | StructType, definition: Definition) -> None:
    """A name may be given to a table that exists, if all that is declared is true of it."""
    if not isinstance(content, StructType):
        raise AnalysisException(
            f"[DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION] Cannot create the table: {draft.table.shown} is not empty."
        )
    if content.fields and casting.bare(content) != casting.bare(draft.old.schema):
        raise AnalysisException(
            "[DELTA_CREATE_TABLE_SCHEME_MISMATCH] The specified schema does not match the existing schema at "
            f"{draft.table.shown}, which is {draft.old.schema.simpleString()}."
        )
    loading.require_partitioning(draft, definition.partitions)
    if differing := [key for key, value in definition.properties.items() if draft.old.properties.get(key) != value]:
        raise AnalysisException(
            f"[DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY] The properties {differing} do not match those of "
            f"{draft.table.shown}."
        )
