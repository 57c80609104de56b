"""The DataFrame writers, and Delta's rules for schemas."""

from pyspark.sql import functions as F


def values(spark, rows, columns="id, name"):
    return spark.sql(f"SELECT * FROM VALUES {rows} AS given({columns})")


def fails(write):
    try:
        write()
    except Exception as error:
        return type(error).__name__
    return "no error"


def rows(frame):
    return [frame.schema.simpleString(), *sorted(map(str, map(tuple, frame.collect())))]


def history(spark, name):
    return [(row.version, row.operation) for row in spark.sql(f"DESCRIBE HISTORY {name}").collect()]


def case_modes(spark):
    values(spark, "(1, 'a')").write.saveAsTable("modes")
    refused = fails(lambda: values(spark, "(2, 'b')").write.saveAsTable("modes"))
    values(spark, "(3, 'c')").write.mode("ignore").saveAsTable("modes")
    values(spark, "('d', 4)", "NAME, Id").write.mode("append").saveAsTable("modes")
    appended = rows(spark.table("modes"))
    spark.table("modes").where("id > 1").withColumn("id", F.col("id") + 1).write.mode("overwrite").saveAsTable("modes")
    return refused, appended, spark.table("modes"), history(spark, "modes")


def case_schema_enforcement_and_evolution(spark):
    path = "Files/evolving"

    def write(columns, mode="append", **options):
        spark.range(1).selectExpr(*columns).write.mode(mode).options(**options).save(path)

    write(["1 id", "named_struct('a', 1) s", "array(named_struct('x', 1)) list"])
    refusals = [
        fails(lambda: write(["1.7d id"])),
        fails(lambda: write(["1L id"], mergeSchema=True)),
        fails(lambda: write(["'1' id"], "overwrite")),
        fails(lambda: write(["2 id", "2 extra"])),
        fails(lambda: write(["named_struct('b', 1) s"])),
        fails(lambda: write(["2 id", "3 ID"])),
        fails(lambda: write(["2 `a b`"], mergeSchema=True)),
    ]
    write(["2S id", "null s"])
    write(
        ["named_struct('b', 'x', 'A', 3) s", "array(named_struct('y', 2), null) list", "true extra"], MERGESCHEMA=True
    )
    evolved = rows(spark.read.load(path))
    write(["'x' id"], "overwrite", overwriteschema=True)
    return refusals, evolved, spark.read.load(path)


def case_a_refused_write_leaves_no_table(spark):
    frame = values(spark, "(1, 'a')")
    refusals = [
        fails(lambda: frame.toDF("id", "a,b").write.saveAsTable("never")),
        fails(lambda: frame.write.partitionBy("missing").saveAsTable("never")),
        fails(lambda: frame.write.partitionBy("id", "name").saveAsTable("never")),
        fails(lambda: frame.withColumn("list", F.array(F.lit(None))).write.saveAsTable("never")),
        fails(lambda: frame.write.option("delta.noSuchProperty", "1").saveAsTable("never")),
    ]
    return refusals, spark.catalog.tableExists("never")


def case_partial_overwrites(spark):
    def overwrite(given, **options):
        values(spark, given, "part, id").write.mode("overwrite").options(**options).saveAsTable("parts")
        return rows(spark.table("parts"))

    values(spark, "('a', 1), ('b/ é%', 2), (null, 3), ('d', 4)", "part, id").write.partitionBy("part").saveAsTable(
        "parts"
    )
    return [
        overwrite("('a', 10)", replaceWhere="part = 'a'"),
        fails(lambda: overwrite("('a', 11), ('d', 12)", replaceWhere="part = 'a'")),
        fails(
            lambda: values(spark, "('a', 1)", "part, id").write.mode("append").partitionBy("id").saveAsTable("parts")
        ),
        overwrite("('b/ é%', 20), ('', 30), ('e', 50)", partitionOverwriteMode="DYNAMIC"),
        overwrite("('z', 25)", replacewhere="id BETWEEN 20 AND 30"),
    ]


def case_second_writer(spark):
    values(spark, "(1, date'2024-01-01'), (2, date'2024-01-02')", "id, day").writeTo("v2").partitionedBy("day").create()
    values(spark, "(3, date'2024-01-02')", "id, day").writeTo("v2").overwritePartitions()
    values(spark, "(4, date'2024-01-01')", "id, day").writeTo("v2").overwrite(F.col("day") == "2024-01-01")
    values(spark, "(5L, '2024-01-05')", "a, b").write.insertInto("v2")
    before = rows(spark.table("v2"))
    refusals = [fails(spark.range(1).writeTo("v2").create), fails(spark.range(1).writeTo("absent").append)]
    spark.range(1).writeTo("v2").createOrReplace()
    return before, refusals, spark.table("v2"), history(spark, "v2")


def case_idempotent_appends(spark):
    for version in (1, 1, 2):
        writer = spark.range(version).write.mode("append").options(txnAppId="app", txnVersion=version)
        writer.option("userMetadata", f"batch {version}").saveAsTable("once")
    return spark.table("once"), spark.sql("DESCRIBE HISTORY once").select("version", "userMetadata")


def case_parquet_tables_refused(spark):
    spark.range(1).write.format("parquet").saveAsTable("plain")
