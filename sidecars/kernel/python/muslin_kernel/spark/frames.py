"""What makes a notebook's frames behave as classic ones. The engine's own are as they were."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from pyspark import StorageLevel
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.connect.plan import CachedRelation
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.connect.types import verify_col_name

from muslin_kernel.spark import caching, classic
from muslin_kernel.spark.analysis import Step
from muslin_kernel.spark.engine import engine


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
