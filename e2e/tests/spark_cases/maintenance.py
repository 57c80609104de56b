"""The statements that describe, alter and tidy a Delta table."""


def outcomes_of(spark, *statements):
    """The name of each one's error, if it has one."""

    def outcome(statement):
        try:
            spark.sql(statement).collect()
        except Exception as error:
            return type(error).__name__
        return None

    return [outcome(statement) for statement in statements]


def small(spark, name, clauses=""):
    rows = "SELECT /*+ COALESCE(1) */ * FROM VALUES (1, 'a', 'x'), (2, NULL, 'y') AS v (id, name, part)"
    spark.sql(f"CREATE TABLE {name} USING delta {clauses} AS {rows}")


def case_descriptions(spark):
    small(spark, "described", "PARTITIONED BY (part) COMMENT 'a note' TBLPROPERTIES (team = 'data')")
    detail, history = spark.sql("DESCRIBE DETAIL described"), spark.sql("DESC HISTORY 'Tables/dbo/described' LIMIT 1")
    return [
        detail.schema.simpleString(),
        detail.drop("id", "location", "createdAt", "lastModified", "sizeInBytes"),
        history.schema.simpleString(),
        spark.sql("SHOW TBLPROPERTIES described"),
        spark.sql("SHOW TBLPROPERTIES described ('team')"),
        outcomes_of(spark, "DESCRIBE HISTORY nothing", "DESCRIBE DETAIL nothing"),
    ]


def case_properties(spark):
    small(spark, "configured")
    failures = outcomes_of(
        spark,
        "ALTER TABLE configured SET TBLPROPERTIES ('delta.APPENDONLY' = 'true', a.b = 1, c 'd')",
        "ALTER TABLE configured UNSET TBLPROPERTIES IF EXISTS (c, never)",
        "ALTER TABLE configured SET TBLPROPERTIES ('delta.colour' = 'blue')",
        "ALTER TABLE configured SET TBLPROPERTIES ('delta.appendOnly' = 'perhaps')",
        "ALTER TABLE configured SET TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
        "COMMENT ON TABLE configured IS 'new'",
    )
    description = spark.sql("DESCRIBE DETAIL configured").first().description
    return failures, description, spark.sql("SHOW TBLPROPERTIES configured")


def case_columns(spark):
    small(spark, "widened")
    failures = outcomes_of(
        spark,
        "ALTER TABLE widened ADD COLUMNS (price DECIMAL(5, 2) COMMENT 'each' AFTER id, s STRUCT<a: INT, b: DATE>)",
        "ALTER TABLE widened ADD COLUMN s.c MAP<STRING, INT> FIRST",
        "ALTER TABLE widened ALTER COLUMN part FIRST",
        "ALTER TABLE widened ADD COLUMN NAME STRING",
        "ALTER TABLE widened ADD COLUMN must INT NOT NULL",
        "ALTER TABLE widened ADD COLUMN `a b` INT",
        "ALTER TABLE widened ALTER COLUMN id TYPE STRING",
        "ALTER TABLE widened ALTER COLUMN name SET NOT NULL",
        "ALTER TABLE widened ALTER COLUMN nothing COMMENT 'x'",
        "ALTER TABLE widened RENAME COLUMN name TO title",
        "ALTER TABLE widened DROP COLUMN name",
    )
    return failures, spark.table("widened"), spark.sql("DESCRIBE widened").where("col_name = 'price'")


def case_replaced_columns(spark):
    small(spark, "reordered")
    failures = outcomes_of(
        spark,
        "ALTER TABLE reordered REPLACE COLUMNS (part STRING, more DATE, id INT COMMENT 'key', name STRING)",
        "ALTER TABLE reordered REPLACE COLUMNS (id INT)",
    )
    return failures, spark.table("reordered")


def case_mapped_columns(spark):
    small(spark, "mapped", "PARTITIONED BY (part)")
    failures = outcomes_of(
        spark,
        "ALTER TABLE mapped SET TBLPROPERTIES "
        "('delta.columnMapping.mode' = 'name', 'delta.minReaderVersion' = '2', 'delta.minWriterVersion' = '5')",
        "ALTER TABLE mapped RENAME COLUMN part TO `the part`",
        "ALTER TABLE mapped DROP COLUMN name",
        "ALTER TABLE mapped ADD COLUMN name STRING",
        "INSERT INTO mapped VALUES (3, 'x', 'c')",
        "UPDATE mapped SET name = 'b' WHERE id = 2",
        "ALTER TABLE mapped DROP COLUMN `the part`",
    )
    return failures, spark.table("mapped"), spark.sql("SHOW TBLPROPERTIES mapped")


def case_constraints(spark):
    small(spark, "constrained")
    failures = outcomes_of(
        spark,
        "ALTER TABLE constrained ADD CONSTRAINT Positive CHECK (id > 0)",
        "ALTER TABLE constrained ADD CONSTRAINT positive CHECK (id > -1)",
        "ALTER TABLE constrained ADD CONSTRAINT named CHECK (name <> '')",
        "ALTER TABLE constrained DROP CONSTRAINT named",
    )
    insert, shown = (
        "INSERT INTO constrained VALUES (0, 'z', 'z')",
        spark.sql("SHOW TBLPROPERTIES constrained").collect(),
    )
    attempts = outcomes_of(spark, insert, "ALTER TABLE constrained DROP CONSTRAINT POSITIVE", insert)
    return failures, shown, [attempt is None for attempt in attempts], spark.table("constrained")


def case_optimize_and_vacuum(spark):
    # VACUUM lists a folder in this many tasks, by default 10,000.
    spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", "1")
    small(spark, "tidied", "PARTITIONED BY (part)")
    spark.sql("INSERT INTO tidied VALUES (3, 'c', 'x'), (4, 'd', 'y')")
    metrics = "metrics.numFilesAdded", "metrics.numFilesRemoved", "metrics.partitionsOptimized"
    found = [spark.sql("OPTIMIZE tidied WHERE upper(part) < 'Y' ZORDER BY (id)").select(*metrics).collect()]
    refused = "OPTIMIZE tidied WHERE id = 1", "OPTIMIZE tidied ZORDER BY part", "VACUUM tidied RETAIN 1.5 HOURS"
    found += [outcomes_of(spark, *refused), spark.sql("VACUUM tidied DRY RUN")]
    spark.conf.set("spark.databricks.delta.retentionDurationCheck.enabled", "false")
    found += [
        spark.sql("VACUUM tidied RETAIN 0 HOURS DRY RUN").count(),
        spark.sql("VACUUM tidied RETAIN 0 HOURS").columns,
    ]
    spark.conf.unset("spark.databricks.delta.retentionDurationCheck.enabled")
    return found, outcomes_of(spark, "RESTORE tidied VERSION AS OF 0"), spark.table("tidied")


def case_restore_brings_back_columns(spark):
    small(spark, "restored")
    spark.range(1).write.mode("overwrite").option("overwriteSchema", True).saveAsTable("restored")
    counts = spark.sql("RESTORE TABLE restored TO VERSION AS OF 0").select("num_restored_files")
    return counts, spark.table("restored"), outcomes_of(spark, "RESTORE TABLE restored TO VERSION AS OF 9")


def case_clone(spark):
    small(spark, "original")
    columns = spark.sql("CREATE TABLE copy SHALLOW CLONE original").columns
    spark.sql("DELETE FROM copy WHERE id = 1")
    return columns, spark.table("copy"), spark.table("original")


def case_convert(spark):
    rows = spark.createDataFrame([(1, "a b"), (2, None)], "id int, part string")
    rows.write.partitionBy("part").parquet("Files/converted")
    failures = outcomes_of(
        spark,
        "CONVERT TO DELTA parquet.`Files/converted`",
        "CONVERT TO DELTA parquet.`Files/converted` PARTITIONED BY (part STRING)",
    )
    return failures, spark.read.format("delta").load("Files/converted")


def case_removing_column_mapping_refused(spark):
    small(spark, "unmapped", "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    spark.sql("ALTER TABLE unmapped SET TBLPROPERTIES ('delta.columnMapping.mode' = 'none')")
    return spark.table("unmapped")
