"""`DeltaTable`, with the API of delta-spark. Each method is a statement of the notebook's own session."""

# Notebooks rely on these arriving with `from delta.tables import *`, so there is no `__all__`.
# ruff: noqa: F401, UP035
from dataclasses import dataclass
from typing import Any, Dict, Iterable, List, NoReturn, Optional, Tuple, Union, cast, overload

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.types import DataType, StructField, StructType

import delta.exceptions
from delta import _text
from delta._building import DeltaOptimizeBuilder, DeltaTableBuilder, IdentityGenerator
from delta._merging import DeltaMergeBuilder

# A star import must not bring these, which would hide a notebook's own names.
from muslin_kernel.spark import names as _names
from muslin_kernel.spark import sql_text as _sql
from muslin_kernel.spark.maintaining import ddl as _ddl


class DeltaTable:
    def __init__(self, spark: SparkSession, table: _names.Table, alias: str | None = None) -> None:
        self._spark, self._table, self._alias = spark, table, alias or table.name

    @classmethod
    def forPath(cls, sparkSession: SparkSession, path: str, hadoopConf: dict[str, str] | None = None) -> "DeltaTable":
        """`hadoopConf` holds a store's credentials, and OneLake needs none."""
        table = _names.at(path)
        if not table.exists():
            raise AnalysisException(f"[DELTA_MISSING_DELTA_TABLE] {_sql.quoted(path)} is not a Delta table.")
        return cls(sparkSession, table, "muslin_target")

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> "DeltaTable":
        table = _names.unless_view(_names.split(tableOrViewName))
        if table is None or not table.exists():
            raise AnalysisException(f"[DELTA_MISSING_DELTA_TABLE] {_sql.quoted(tableOrViewName)} is not a Delta table.")
        return cls(sparkSession, table, None if table.lakehouse else "muslin_target")

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: str) -> bool:
        """`identifier` is a path, and never a table's name."""
        return _names.at(identifier).exists()

    @classmethod
    def convertToDelta(
        cls, sparkSession: SparkSession, identifier: str, partitionSchema: str | StructType | None = None
    ) -> "DeltaTable":
        if isinstance(partitionSchema, StructType):
            partitionSchema = ", ".join(f"{_sql.quoted(f.name)} {_ddl.type_text(f.dataType)}" for f in partitionSchema)
        parts = _names.split(identifier)
        partitions = f"PARTITIONED BY ({partitionSchema})" if partitionSchema else ""
        sparkSession.sql(f"CONVERT TO DELTA {identifier} {partitions}")
        is_path = len(parts) == 2 and parts[0].lower() == "parquet"
        return cls.forPath(sparkSession, parts[1]) if is_path else cls.forName(sparkSession, identifier)

    @classmethod
    def create(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "CREATE TABLE")

    @classmethod
    def createIfNotExists(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "CREATE TABLE IF NOT EXISTS")

    @classmethod
    def replace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "REPLACE TABLE")

    @classmethod
    def createOrReplace(cls, sparkSession: SparkSession | None = None) -> DeltaTableBuilder:
        return DeltaTableBuilder(sparkSession, "CREATE OR REPLACE TABLE")

    def toDF(self) -> DataFrame:
        return self._spark.read.format("delta").load(self._table.url).alias(self._alias)

    def alias(self, aliasName: str) -> "DeltaTable":
        return DeltaTable(self._spark, self._table, aliasName)

    def delete(self, condition: _text.Expression | None = None) -> None:
        self._spark.sql(f"DELETE FROM {self._aliased} {self._where(condition)}")

    def update(self, condition: _text.Expression | None = None, set: _text.Assignments | None = None) -> None:
        assigned = _text.assignments(self._spark, set, lambda _: self._alias, "set")
        self._spark.sql(f"UPDATE {self._aliased} {_text.set_clause(assigned)} {self._where(condition)}")

    def merge(self, source: DataFrame, condition: _text.Expression) -> DeltaMergeBuilder:
        if source is None or condition is None:
            raise ValueError("'source' and 'condition' in merge cannot be None")
        if not isinstance(source, DataFrame):
            raise TypeError("Type of 'source' in merge must be DataFrame.")
        return DeltaMergeBuilder(self._table, self._alias, source, condition)

    def history(self, limit: int | None = None) -> DataFrame:
        return self._spark.sql(f"DESCRIBE HISTORY {self._table.sql} {'' if limit is None else f'LIMIT {limit:d}'}")

    def detail(self) -> DataFrame:
        return self._spark.sql(f"DESCRIBE DETAIL {self._table.shown if self._table.lakehouse else self._table.sql}")

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        retain = "" if retentionHours is None else f"RETAIN {float(retentionHours):f} HOURS"
        return self._spark.sql(f"VACUUM {self._table.sql} {retain}").select().limit(0)

    def optimize(self) -> DeltaOptimizeBuilder:
        return DeltaOptimizeBuilder(self._spark, self._table)

    def restoreToVersion(self, version: int) -> DataFrame:
        return self._spark.sql(f"RESTORE TABLE {self._table.sql} TO {_as_of(version, int)}")

    def restoreToTimestamp(self, timestamp: str) -> DataFrame:
        return self._spark.sql(f"RESTORE TABLE {self._table.sql} TO {_as_of(timestamp, str)}")

    def generate(self, mode: str) -> None:
        self._spark.sql(f"GENERATE {_sql.quoted(mode)} FOR TABLE {self._table.sql}")

    def upgradeTableProtocol(self, readerVersion: int, writerVersion: int) -> None:
        self._set({"delta.minReaderVersion": f"{readerVersion:d}", "delta.minWriterVersion": f"{writerVersion:d}"})

    def addFeatureSupport(self, featureName: str) -> None:
        self._set({f"delta.feature.{featureName}": "supported"})

    def dropFeatureSupport(self, featureName: str, truncateHistory: bool | None = None) -> None:
        truncate = "TRUNCATE HISTORY" if truncateHistory else ""
        self._spark.sql(f"ALTER TABLE {self._table.sql} DROP FEATURE {_sql.literal(featureName)} {truncate}")

    def clone(
        self, target: str, isShallow: bool = False, replace: bool = False, properties: dict[str, str] | None = None
    ) -> "DeltaTable":
        return self._clone("", target, isShallow, replace, properties)

    def cloneAtVersion(
        self,
        version: int,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: dict[str, str] | None = None,
    ) -> "DeltaTable":
        return self._clone(_as_of(version, int), target, isShallow, replace, properties)

    def cloneAtTimestamp(
        self,
        timestamp: str,
        target: str,
        isShallow: bool = False,
        replace: bool = False,
        properties: dict[str, str] | None = None,
    ) -> "DeltaTable":
        return self._clone(_as_of(timestamp, str), target, isShallow, replace, properties)

    def _clone(
        self, as_of: str, target: str, is_shallow: bool, replaces: bool, properties: dict[str, str] | None
    ) -> "DeltaTable":
        name = f"delta.{_sql.quoted(target)}" if "/" in target and "`" not in target else target
        listed = f"TBLPROPERTIES {_ddl.properties_text(properties)}" if properties else ""
        self._spark.sql(
            f"CREATE {'OR REPLACE ' * replaces}TABLE {'.'.join(map(_sql.quoted, _names.split(name)))} "
            f"{'SHALLOW' if is_shallow else 'DEEP'} CLONE {self._table.sql} {as_of} {listed}"
        )
        return self.forName(self._spark, name)

    @property
    def _aliased(self) -> str:
        return f"{self._table.sql} AS {_sql.quoted(self._alias)}"

    def _where(self, condition: _text.Expression | None) -> str:
        return "" if condition is None else f"WHERE {_text.expression(self._spark, condition, lambda _: self._alias)}"

    def _set(self, properties: dict[str, str]) -> None:
        self._spark.sql(f"ALTER TABLE {self._table.sql} SET TBLPROPERTIES {_ddl.properties_text(properties)}")


def _as_of(moment: int | str, wanted: type) -> str:
    if not isinstance(moment, wanted):
        raise ValueError(f"Expected a value of type {wanted.__name__}, but got {type(moment)}.")
    return f"TIMESTAMP AS OF {_sql.literal(moment)}" if isinstance(moment, str) else f"VERSION AS OF {moment}"
