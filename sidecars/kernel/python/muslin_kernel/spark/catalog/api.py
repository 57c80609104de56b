"""`spark.catalog`."""
# ruff: noqa: N802, N803

from typing import Any, cast

from pyspark.errors import AnalysisException
from pyspark.sql.catalog import CatalogMetadata, Column, Database, Function, Table
from pyspark.sql.connect import catalog
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.types import StructType

from muslin_kernel.spark import caching, names
from muslin_kernel.spark.catalog import databases, listing, temporary
from muslin_kernel.spark.catalog.databases import CATALOG
from muslin_kernel.spark.maintaining.ddl import type_text
from muslin_kernel.spark.sql_text import dotted, literal, quoted


def parts_of(name: str, database: str | None = None) -> list[str]:
    return [*names.split(database), name.strip("`")] if database else names.split(name)


def shown_database(database: databases.Database) -> Database:
    return Database(database.name, CATALOG, "", database.place.url)


def shown_table(listed: listing.Listed, comment: str | None = None) -> Table:
    is_temporary = listed.kind == "TEMPORARY"
    namespace = [listed.namespace] if listed.namespace else []
    return Table(listed.name, None if is_temporary else CATALOG, namespace, comment, listed.kind, is_temporary)


class Catalog(catalog.Catalog):
    def _run(self, verb: str, name: str, rest: str = "") -> None:
        self._sparkSession.sql(f"{verb} {dotted(names.split(name))} {rest}")

    def _execute_and_fetch(self, request: Any) -> Any:
        """What is left to the engine is about functions, and came after Fabric's Spark otherwise."""
        if type(request).__name__ != "ListFunctions":
            raise AttributeError(f"Fabric's `spark.catalog` has nothing for {type(request).__name__}")
        return super()._execute_and_fetch(request)

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        self._run("SET CATALOG", catalogName)

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(CATALOG, None)] * listing.matches(CATALOG, pattern)

    def currentDatabase(self) -> str:
        return databases.current().name if databases.has_current() else "default"

    def setCurrentDatabase(self, dbName: str) -> None:
        databases.use(databases.named(names.split(dbName)))

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [shown_database(each) for each in databases.visible() if listing.matches(each.name, pattern)]

    def getDatabase(self, dbName: str) -> Database:
        return shown_database(databases.named(names.split(dbName)))

    def databaseExists(self, dbName: str) -> bool:
        return databases.find(names.split(dbName)) is not None

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        return [shown_table(listed) for listed in listing.contents(names.split(dbName) if dbName else None, pattern)]

    def getTable(self, tableName: str) -> Table:
        comment = listing.describe(parts := names.split(tableName)).comment
        return shown_table(listing.entry(parts), comment)

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return names.find(parts_of(tableName, dbName)) is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        described = listing.describe(parts_of(tableName, dbName))
        return [
            Column(
                name=column.name,
                description=column.metadata.get("comment"),
                dataType=column.dataType.simpleString(),
                nullable=column.nullable,
                isPartition=column.name in described.partition_columns,
                isBucket=False,
                isCluster=False,
            )
            for column in described.schema
        ]

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        return [function for function in super().listFunctions() if listing.matches(function.name, pattern)]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return any(function.name.lower() == functionName.lower() for function in self.listFunctions())

    def getFunction(self, functionName: str) -> Function:
        for function in self.listFunctions():
            if function.name.lower() == functionName.lower():
                return function
        raise AnalysisException(f"[UNRESOLVED_ROUTINE] Cannot resolve routine {quoted(functionName)}.")

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: str,
    ) -> DataFrame:
        columns = [f"{quoted(column.name)} {type_text(column.dataType)}" for column in schema or []]
        settings = [f"{literal(name)} = {literal(str(value))}" for name, value in options.items()]
        clauses = [
            columns and f"({', '.join(columns)})",
            f"USING {quoted(source or 'delta')}",
            settings and f"OPTIONS ({', '.join(settings)})",
            path and f"LOCATION {literal(path)}",
            description and f"COMMENT {literal(description)}",
        ]
        self._run("CREATE TABLE", tableName, " ".join(str(clause) for clause in clauses if clause))
        return cast(DataFrame, self._sparkSession.table(tableName))

    def dropTempView(self, viewName: str) -> bool:
        return temporary.drop([viewName.strip("`")])

    def dropGlobalTempView(self, viewName: str) -> bool:
        return temporary.drop([temporary.GLOBAL, viewName.strip("`")])

    def isCached(self, tableName: str) -> bool:
        return caching.is_cached(names.split(tableName))

    def cacheTable(self, tableName: str, storageLevel: object = None) -> None:
        caching.cache(names.split(tableName))

    def uncacheTable(self, tableName: str) -> None:
        caching.uncache(names.split(tableName))

    def clearCache(self) -> None:
        caching.clear()

    def refreshTable(self, tableName: str) -> None:
        self._run("REFRESH TABLE", tableName)

    def refreshByPath(self, path: str) -> None:
        """Nothing that has been read from a path is kept."""

    def recoverPartitions(self, tableName: str) -> None:
        names.existing(names.split(tableName))
        raise AnalysisException("[NOT_SUPPORTED_COMMAND_FOR_V2_TABLE] A Delta table's log has all of its partitions.")
