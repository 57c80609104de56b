"""Python functions, settings, housekeeping statements and threads."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from pyspark.sql import functions as F


def numbers(spark):
    return spark.range(4).select("id", (F.col("id") % 2).alias("part"))


def case_pandas_functions(spark):
    @F.pandas_udf("double")
    def halved(values: pd.Series) -> pd.Series:
        return values / 2

    def totalled(group):
        return group.groupby("part", as_index=False).sum()

    frame = numbers(spark)
    return [
        frame.select(halved("id").alias("half")),
        frame.groupBy("part").applyInPandas(totalled, "part long, id long"),
        frame.mapInPandas(lambda parts: (part[part.id > 1] for part in parts), frame.schema),
    ]


def case_automatic_schema_merge(spark):
    numbers(spark).write.saveAsTable("growing")
    spark.sql("SET spark.databricks.delta.schema.autoMerge.enabled = true")
    counts = spark.sql(
        "MERGE INTO growing g USING (SELECT * FROM VALUES (3L, 9L, 'x'), (7L, 1L, 'y') v (id, part, note)) s "
        "ON g.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    spark.sql("RESET spark.databricks.delta.schema.autoMerge.enabled")
    return counts, spark.table("growing")


def case_housekeeping(spark):
    numbers(spark).write.partitionBy("part").saveAsTable("Flat.kept")
    spark.sql("USE Flat; REFRESH TABLE kept")
    found = [spark.sql(text).collect() for text in ("SHOW TABLES", "SHOW PARTITIONS kept", "DESCRIBE kept")]
    spark.sql("TRUNCATE TABLE kept")
    found += [spark.table("kept"), spark.sql("DESCRIBE EXTENDED kept").where("col_name = 'Provider'")]
    spark.sql("USE LH.dbo")
    return [sorted(each) if isinstance(each, list) else each for each in found]


def case_clustered_table(spark):
    spark.sql("CREATE TABLE clustered CLUSTER BY (id) AS SELECT id FROM range(3)")
    return spark.table("clustered"), spark.sql("DESCRIBE DETAIL clustered").select("clusteringColumns")


def case_lake_view(spark):
    spark.sql(
        "CREATE MATERIALIZED LAKE VIEW odd (CONSTRAINT is_odd CHECK (id % 2 = 1) ON MISMATCH DROP) "
        "AS SELECT id FROM range(4)"
    )
    return spark.table("odd")


def case_parallel_appends(spark):
    spark.range(1).write.saveAsTable("shared")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda n: spark.range(n, n + 1).write.mode("append").saveAsTable("shared"), [1, 2]))
    return spark.table("shared")


def case_machine_learning_refused(spark):
    from pyspark.ml.feature import StringIndexer

    return StringIndexer(inputCol="part", outputCol="index").fit(numbers(spark)).labels
