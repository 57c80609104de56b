"""The conditions and assignments of this package's methods, as SQL."""

from collections.abc import Mapping
from typing import Any, cast

from pyspark.sql import Column, SparkSession, functions

from muslin_kernel.spark.expression_text import Qualifier, attribute_text, text_of

Expression = str | Column
Assignments = Mapping[str, Expression]


def expression(spark: SparkSession, given: Expression, qualifier: Qualifier) -> str:
    if not isinstance(given, str | Column):
        raise TypeError(f"Expected a Spark SQL Column or a string of SQL, but found {given!r} of type {type(given)}")
    column = functions.expr(given) if isinstance(given, str) else given
    return text_of(cast(Any, column).to_plan(spark.client), qualifier)


def assignments(spark: SparkSession, given: Assignments | None, qualifier: Qualifier, argument: str) -> dict[str, str]:
    if given is None:
        raise ValueError(f"'{argument}' cannot be None")
    if not isinstance(given, dict) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"'{argument}' must be a dict whose keys are column names, but is {given!r}")
    return {attribute_text(name): expression(spark, value, qualifier) for name, value in given.items()}


def set_clause(assigned: dict[str, str]) -> str:
    return "SET " + ", ".join(f"{name} = {value}" for name, value in assigned.items())
