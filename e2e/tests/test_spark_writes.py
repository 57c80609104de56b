"""Writes to Delta tables, where Apache Spark is no oracle: races, Muslin's own readers, and what only Fabric has."""

import json

from notebooks import prints

HELPERS = """
    def rows(query):
        print(sorted((tuple(row) for row in spark.sql(query).collect()), key=str))

    def fails(statement):
        try:
            spark.sql(statement)
        except Exception as error:
            print(str(error).partition("]")[0] + "]")
"""


def test_changes_take_subqueries_computed_columns_and_frames(workspace):
    cell = """
        from pyspark.sql import functions as F

        spark.sql('''CREATE TABLE t (key BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5),
                     n INT, twice INT GENERATED ALWAYS AS (n * 2))''')
        spark.sql("INSERT INTO t (n) SELECT id FROM range(0, 4, 1, 1)")
        spark.sql("SELECT * FROM VALUES (1, 7), (3, 8) AS v(n, m)").createTempView("v")
        rows("DELETE FROM t WHERE n NOT IN (SELECT n FROM v) AND n > 0")
        rows("WITH w AS (SELECT * FROM v) UPDATE t SET n = (SELECT max(m) FROM w WHERE w.n = t.n) "
             "WHERE EXISTS (SELECT 1 FROM w WHERE w.n = t.n)")
        source = spark.sql("SELECT * FROM VALUES (0), (9) AS v(n)").alias("s")
        merge = source.mergeInto("t", F.expr("t.n = s.n")).whenMatched().update({"n": source.n - 1})
        merge.whenNotMatched().insert({"n": F.col("s.n")}).merge()
        fails("INSERT INTO t (key, n) VALUES (1, 1)")
        fails("INSERT INTO t (n, twice) VALUES (1, 1)")
        rows("SELECT * FROM t")
        spark.sql("CREATE TABLE copy LIKE t")
        spark.sql("TRUNCATE TABLE t")
        rows("SELECT * FROM t UNION ALL SELECT * FROM copy")
    """
    assert prints(workspace, HELPERS, cell, lakehouse=workspace.lakehouse()) == [
        "[(1,)]",
        "[(2,)]",
        "[DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED]",
        "[DELTA_VIOLATE_CONSTRAINT_WITH_VALUES]",
        "[(10, -1, -2), (15, 7, 14), (25, 8, 16), (30, 9, 18)]",
        "[]",
    ]


def test_aliases_outlive_the_steps_that_prepare_a_merge(workspace):
    cell = """
        from pyspark.sql import functions as F

        old, new = spark.range(2).alias("old"), spark.range(1, 3).alias("new").withColumn("n", F.lit(1))
        joined = old.join(new, F.col("old.id") + 1 == F.col("new.id")).select("new.id", "old.id")
        joined = joined.withColumn("sum", F.expr("old.id + new.id * 10")).drop(F.col("new.id")).where("old.id > 0")
        print(joined.columns, [tuple(row) for row in joined.collect()])
    """
    assert prints(workspace, cell) == ["['id', 'sum'] [(1, 21)]"]


def test_racing_writers_lose_nothing(workspace):
    cell = """
        from concurrent.futures import ThreadPoolExecutor
        from unittest.mock import patch

        import deltalake, pyarrow
        from muslin_kernel.spark import names
        from muslin_kernel.spark.maintaining import committing

        spark.sql("CREATE TABLE t AS SELECT 0L id, 0L hits")
        statements = ["UPDATE t SET hits = hits + 1 WHERE id = 0", "INSERT INTO t VALUES (1, 0)"] * 4
        list(ThreadPoolExecutor(8).map(spark.sql, statements))

        def overtaken(statement, rival):
            append, waiting = committing.append, [pyarrow.table({"id": [rival], "hits": [0]})]

            def late(*arguments):
                while waiting:
                    deltalake.write_deltalake(names.table(["t"]).url, waiting.pop(), mode="append")
                return append(*arguments)

            with patch.object(committing, "append", late):
                spark.sql(statement)

        overtaken("INSERT INTO t VALUES (2, 0)", 3)
        overtaken("UPDATE t SET hits = hits + 10 WHERE id > 2", 4)
        spark.sql("INSERT INTO t VALUES (5, 0)")
        rows("SELECT id, count(*), sum(hits) FROM t GROUP BY id")
    """
    found = prints(workspace, HELPERS, cell, lakehouse=workspace.lakehouse())
    assert found == ["[(0, 1, 4), (1, 4, 0), (2, 1, 0), (3, 1, 10), (4, 1, 10), (5, 1, 0)]"]
    assert list(workspace.data.glob("onelake/*/*/Tables/t/_delta_log/*10.checkpoint.parquet"))


def test_the_sql_endpoint_reads_what_a_notebook_has_changed(workspace):
    cell = """
        spark.conf.set("spark.microsoft.delta.properties.defaults.enableChangeDataFeed", True)
        spark.conf.set("spark.databricks.delta.schema.autoMerge.enabled", True)
        spark.sql("SELECT 'a b/é' part, 1S id, null void").write.partitionBy("part").saveAsTable("t")
        spark.sql("SELECT 'b' part, 70000 id").write.mode("append").saveAsTable("t")
        spark.sql("MERGE INTO t USING (SELECT 70000 id, 'x' more) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *")
        fails("INSERT OVERWRITE t SELECT 'c', 'no number', 'y'")
        rows("SELECT _change_type, more FROM table_changes('t', 2)")
    """
    lakehouse = workspace.lakehouse()
    found = prints(workspace, HELPERS, cell, lakehouse=lakehouse)
    assert found == ["[CAST_INVALID_INPUT]", "[('update_postimage', 'x'), ('update_preimage', None)]"]
    done = workspace.muslin("query", lakehouse.name, "SELECT * FROM t ORDER BY id", "--json")
    assert json.loads(done.stdout) == [
        {"part": "a b/é", "id": 1, "more": None},
        {"part": "b", "id": 70000, "more": "x"},
    ]
