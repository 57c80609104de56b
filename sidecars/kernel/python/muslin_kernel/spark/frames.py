"""What makes a notebook's frames behave as classic ones. The engine's own are as they were."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from pyspark import StorageLevel
from pyspark.sql.connect import functions
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRelation
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.connect.types import verify_col_name
from pyspark.sql.types import DoubleType, FloatType

from muslin_kernel.spark import caching, classic
from muslin_kernel.spark.analysis import Step
from muslin_kernel.spark.correcting.names import as_spelled
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import quoted

# In these, `fillna` also fills NaN.
FLOATS = DoubleType(), FloatType()


def install(spark: Any) -> None:
    for name in ("csv", "json"):
        setattr(DataFrameReader, name, classic.reading_lines(getattr(DataFrameReader, name)))
    changes: dict[str, Callable[..., Any]] = {
        "__init__": made,
        "__getattr__": attribute,
        "__getitem__": item,
        "checkpoint": checkpoint,
        "localCheckpoint": checkpoint,
        "persist": persist,
        "unpersist": unpersist,
    }
    if engine().sail:
        changes |= {"approxQuantile": quantiles, "fillna": filled}
    for name, change in changes.items():
        setattr(DataFrame, name, changed(getattr(DataFrame, name), change, spark))
    setattr(DataFrame, "storageLevel", property(lambda frame: vars(frame).get("_level", StorageLevel.NONE)))  # noqa: B010


def changed(original: Callable[..., Any], change: Callable[..., Any], spark: object) -> Callable[..., Any]:
    @wraps(original)
    def method(frame: DataFrame, *arguments: Any, **options: Any) -> Any:
        owner = vars(frame).get("_session") or options.get("session") or (arguments and arguments[-1])
        return (
            change(original, frame, *arguments, **options) if owner is spark else original(frame, *arguments, **options)
        )

    return method


def step_of(frame: DataFrame) -> Step:
    step: Step = vars(frame._plan)["plan"]
    return step


def made(original: Any, frame: DataFrame, *arguments: Any, **options: Any) -> None:
    original(frame, *arguments, **options)
    if "plan" not in vars(frame._plan):
        vars(frame._plan)["plan"] = Step(frame._plan, frame._session.client)
    frame._cached_schema = step_of(frame).check()


def attribute(original: Any, frame: DataFrame, name: str) -> Any:
    if name == "rdd":
        return classic.rdd_of(frame)
    if name == "sql_ctx":
        return classic.SQLContext(frame._session.sparkContext)
    if name in ("_jdf", "_sc"):
        return classic.Absent(name)
    if name not in [*frame.columns, "_metadata"]:
        raise AttributeError(f"'DataFrame' object has no attribute '{name}'")
    return original(frame, name)


def item(original: Any, frame: DataFrame, key: object) -> Any:
    if isinstance(key, str) and key != "*" and not verify_col_name(key, frame._schema):
        frame.select(key)
    return original(frame, key)


def filled(original: Any, frame: DataFrame, value: Any, subset: Any = None) -> Any:
    """Sail passes over a value of another type than its column's, where Spark casts those of a dictionary."""
    if not (isinstance(value, dict) and value) or None in value.values():
        return original(frame, value, subset)
    columns = {}
    for name, filling in value.items():
        name = as_spelled(name.strip("`"), frame.columns)
        old, kind = frame[quoted(name)], frame.schema[name].dataType
        old = functions.nanvl(old, functions.lit(None)) if kind in FLOATS else old
        columns[name] = functions.coalesce(old, functions.lit(filling).cast(kind)).cast(kind)
    return frame.withColumns(columns)


def quantiles(_original: Any, frame: DataFrame, col: Any, probabilities: list[float], relativeError: float) -> Any:  # noqa: N803
    """They are exact, which any error allows."""

    def of(name: str) -> list[float]:
        values = frame.select(functions.col(name).cast("double").alias("n")).where("NOT isnan(n)")
        found = values.select(*(functions.percentile_approx("n", float(share)) for share in probabilities)).collect()[0]
        return [value for value in found if value is not None]

    return of(col) if isinstance(col, str) else [of(name) for name in col]


def checkpoint(_original: Any, frame: DataFrame, *_arguments: object, **_options: object) -> DataFrame:
    return DataFrame(CachedRelation(caching.checkpoint(step_of(frame)())), frame._session)


def persist(
    original: Any, frame: DataFrame, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER
) -> DataFrame:  # noqa: N803
    step = step_of(frame)
    if engine().sail is None:
        original(frame, storageLevel)
    elif caching.is_volatile(whole := step()):
        step.become(caching.checkpoint(whole))
    vars(frame)["_level"] = storageLevel
    return frame


def unpersist(original: Any, frame: DataFrame, blocking: bool = False) -> DataFrame:
    vars(frame).pop("_level", None)
    return frame if engine().sail else original(frame, blocking)
