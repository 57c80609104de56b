"""Fabric's Spark connector for warehouses. Notebooks import it for `spark.read.synapsesql`."""

from pyspark.sql.connect.readwriter import DataFrameReader, DataFrameWriter

from muslin_kernel.refusing import refusal

for extended in (DataFrameReader, DataFrameWriter):
    setattr(extended, "synapsesql", refusal("synapsesql", "query the warehouse with pyodbc, or copy with a pipeline"))  # noqa: B010
