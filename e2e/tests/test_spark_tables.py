"""What Fabric adds to Delta's statements, and that other readers can follow what those do to a table."""

import pytest
from notebooks import prints

HELPERS = """
def rows(query):
    return sorted(map(tuple, spark.sql(query).collect()), key=repr)

def failure(statement):
    try:
        spark.sql(statement)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError(statement)

spark.sql("CREATE TABLE t (id INT NOT NULL COMMENT 'key', day STRING) USING delta PARTITIONED BY (day)")
spark.sql("INSERT INTO t VALUES (1, 'mon'), (2, NULL)")
"""


def test_statements_that_apache_spark_lacks(workspace, lakehouse):
    cell = """
    assert rows("SHOW PARTITIONS t") == [("day=__HIVE_DEFAULT_PARTITION__",), ("day=mon",)]
    assert rows("SHOW PARTITIONS t PARTITION (day = 'mon')") == [("day=mon",)]
    spark.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.parquet.vorder.enabled' = 'true')")
    spark.sql("INSERT INTO t VALUES (3, NULL)")
    assert spark.sql("OPTIMIZE t WHERE day IS NULL VORDER").first().metrics.numFilesRemoved == 2
    spark.sql("ANALYZE TABLE t COMPUTE STATISTICS FOR ALL COLUMNS")
    assert "UNRESOLVED_COLUMN" in failure("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS nothing")
    assert "not supported" in failure("MSCK REPAIR TABLE t")

    (statement,), = rows("SHOW CREATE TABLE t")
    spark.sql("ALTER TABLE t RENAME TO Moved")
    assert "TABLE_OR_VIEW_NOT_FOUND" in failure("SELECT * FROM t")
    spark.sql(statement)
    assert spark.table("t").schema == spark.table("moved").schema
    assert rows("SHOW TBLPROPERTIES t") == rows("SHOW TBLPROPERTIES moved")
    assert "ALREADY_EXISTS" in failure("ALTER TABLE t RENAME TO moved")

    notebookutils.fs.rm("Tables/moved/day=mon", True)
    assert len(rows("FSCK REPAIR TABLE moved DRY RUN")) == len(rows("FSCK REPAIR TABLE moved")) == 1
    assert rows("FSCK REPAIR TABLE moved") == []

    spark.sql("CREATE TABLE history AS SELECT 1 AS id")
    spark.sql("ALTER TABLE history CLUSTER BY (ID)")
    spark.sql("INSERT INTO history VALUES (2)")
    assert spark.sql("OPTIMIZE history FULL").first().metrics.numFilesAdded == 1
    assert spark.sql("DESCRIBE DETAIL history").first().clusteringColumns == ["id"]
    assert spark.sql("DESCRIBE history").first().col_name == "id"
    """
    prints(workspace, HELPERS, cell, lakehouse=lakehouse)
    assert lakehouse.query("SELECT id FROM moved ORDER BY id") == [{"id": 2}, {"id": 3}]


def test_a_clone_outlives_its_source_and_mapped_columns_reach_the_host(workspace, lakehouse):
    cell = """
    spark.sql("CREATE TABLE copy SHALLOW CLONE t TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    spark.sql("DROP TABLE t")
    spark.sql("ALTER TABLE copy RENAME COLUMN id TO number")
    spark.sql("ALTER TABLE copy ADD COLUMN id INT")
    spark.sql("INSERT INTO copy VALUES (3, 'mon', 4)")
    spark.sql("OPTIMIZE copy")
    """
    prints(workspace, HELPERS, cell, lakehouse=lakehouse)
    found = lakehouse.query("SELECT number, day, id FROM copy ORDER BY number")
    assert [tuple(row.values()) for row in found] == [(1, "mon", None), (2, None, None), (3, "mon", 4)]


def test_the_star_imports_bring_what_delta_sparks_do(workspace):
    cell = """
    from delta import *
    from delta.exceptions import ConcurrentAppendException
    from delta.tables import *
    print(DataFrame, SparkSession, Column, functions, StructType, StructField, DataType, Optional, DeltaMergeBuilder)
    print(configure_spark_with_delta_pip(SparkSession.builder).getOrCreate().range(3).count())
    """
    assert prints(workspace, cell)[-1] == "3"


@pytest.mark.slow
def test_any_history_can_be_restored_and_vacuumed_across_checkpoints(workspace, lakehouse):
    cell = """
    import random
    from deltalake import DeltaTable, QueryBuilder

    chance = random.Random(6)
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    spark.sql("ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointInterval = 3)")
    url = spark.sql("DESCRIBE DETAIL t").first().location
    model, known = {(1, "mon"), (2, None)}, {}
    for number in range(10, 50):
        step = chance.choice(["insert"] * 4 + ["delete"] * 3 + ["restore"] * 2 + ["OPTIMIZE t", "vacuum", "purge"])
        if step == "insert":
            day = chance.choice(["mon", "a b%20/=", None])
            new = [(number, day), (-number, day)]
            spark.createDataFrame(new, "id int, day string").coalesce(1).write.mode("append").saveAsTable("t")
            model = model | set(new)
        elif step == "delete" and model:
            gone = chance.choice(sorted(model, key=repr))
            spark.sql(f"DELETE FROM t WHERE id = {gone[0]}")
            model = model - {gone}
        elif step == "restore" and known:
            version = chance.choice(list(known))
            spark.sql(f"RESTORE t TO VERSION AS OF {version}")
            model = known[version]
        elif step == "vacuum":
            spark.sql("VACUUM t RETAIN 0 HOURS")
            known = {}
        else:
            spark.sql("REORG TABLE t APPLY (PURGE)" if step == "purge" else "OPTIMIZE t")
        table = DeltaTable(url)
        known[table.version()] = model
        assert rows("SELECT * FROM t") == sorted(model, key=repr), (number, step)
        assert QueryBuilder().register("t", table).execute("SELECT id FROM t").read_all().num_rows == len(model)
    print(len(model))
    """
    *_, count = prints(workspace, HELPERS, cell, lakehouse=lakehouse)
    assert len(lakehouse.query("SELECT id FROM t")) == int(count)
