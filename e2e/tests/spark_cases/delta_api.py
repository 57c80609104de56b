"""`delta.tables`, time travel and the change data feed."""

import datetime
import decimal

from pyspark.sql import functions as F

from delta.tables import DeltaTable

PEOPLE = "id int, name string, score double"


def people(spark, name):
    rows = [(1, "Ann", 1.5), (2, "Bob", None), (3, "it's \\ C", 3.0)]
    spark.createDataFrame(rows, PEOPLE).coalesce(1).write.saveAsTable(name)
    return DeltaTable.forName(spark, name)


def outcome(attempt):
    try:
        return attempt()
    except Exception as error:
        return type(error).__name__


def case_update_and_delete_by_columns(spark):
    table = people(spark, "changed")
    shout = F.udf(lambda text: text.upper() + "!", "string")
    score = F.when(F.col("score").isNull(), F.lit(decimal.Decimal("-0.25"))).otherwise(-(F.col("score") ** 2))
    table.update(F.col("id").isin(1, 2) & ~F.col("name").like("x%"), {"score": score, "name": shout("name")})
    table.alias("t").delete((F.col("t.name") == "it's \\ C") & (F.lit(datetime.date(2024, 2, 29)) > "2024-01-01"))
    return table.toDF(), table.history().select("version", "operation").where("version > 0")


def case_merge_with_every_clause(spark):
    table = people(spark, "merged")
    source = spark.createDataFrame([(1, "A", 9.0), (2, "B", 0.0), (4, "D", 4.0), (5, "E", 5.0)], PEOPLE)
    (
        table.alias("t")
        .merge(source.alias("s").where("id > 0"), "t.id = s.id -- the key")
        .whenNotMatchedInsert(F.col("s.id") == 4, {"id": "s.id", "name": F.concat_ws("-", "s.name", F.lit("new"))})
        .whenNotMatchedInsertAll()
        .whenMatchedDelete("s.score = 0")
        .whenMatchedUpdate(set={"t.score": F.col("s.score") + F.col("t.score")})
        .whenNotMatchedBySourceUpdate(set={"name": F.lit(None)})
        .execute()
    )
    return table.toDF()


def case_merge_by_columns_of_frames_with_evolution(spark):
    people(spark, "evolved")
    table = DeltaTable.forPath(spark, "Tables/dbo/evolved")
    source = spark.createDataFrame([(1, "A", 0.0, True), (7, "G", 7.0, False)], f"{PEOPLE}, is_new boolean")
    merge = table.merge(source, table.toDF()["id"] == source["id"]).withSchemaEvolution()
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    return spark.table("evolved")


def case_builder(spark):
    table = (
        DeltaTable.createIfNotExists(spark)
        .tableName("built")
        .addColumn("id", "INT", nullable=False, comment="it's the key")
        .addColumns(spark.createDataFrame([], "day date, tags array<struct<x:int>>").schema)
        .partitionedBy("day")
        .comment("a note")
        .property("owner.team", "data")
        .execute()
    )
    again = outcome(DeltaTable.create(spark).tableName("built").addColumn("x", "INT").execute)
    return table.toDF(), table.detail().select("description", "partitionColumns", "properties", "numFiles"), again


def case_missing_tables(spark):
    return [
        DeltaTable.isDeltaTable(spark, "Tables/dbo/nothing"),
        outcome(lambda: DeltaTable.forName(spark, "nothing")),
        outcome(lambda: DeltaTable.forPath(spark, "Files/nothing")),
        outcome(lambda: spark.read.format("delta").load("Files/nothing").collect()),
    ]


def case_time_travel(spark):
    table = people(spark, "travelled")
    table.delete("id = 1")
    first = table.history().where("version = 0").first().timestamp

    def read(path="Tables/dbo/travelled", **options):
        return outcome(lambda: spark.read.format("delta").options(**options).load(path).count())

    return [
        read(versionAsOf=0, colour="blue"),
        read("Tables/dbo/travelled@v0"),
        read(timestampAsOf=str(first)),
        spark.read.option("versionAsOf", 1).table("travelled").count(),
        read(versionAsOf=2),
        read(timestampAsOf="2001-01-01"),
        read(timestampAsOf="2999-01-01"),
        read(timestampAsOf="soon"),
        table.restoreToVersion(0).columns,
        table.toDF(),
    ]


def case_change_feed(spark):
    table = people(spark, "fed")
    spark.sql("ALTER TABLE fed SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    spark.sql("INSERT INTO fed VALUES (4, 'Di', 4)")
    table.update("id = 1", {"score": "score * 2"})
    table.delete("id = 2")

    def changes(**options):
        return spark.read.format("delta").options(readChangeFeed=True, **options).table("fed")

    return [
        changes(startingVersion=1).schema.simpleString(),
        changes(startingVersion=1).drop("_commit_timestamp"),
        changes(startingVersion=3, endingVersion=3).drop("_commit_timestamp"),
        spark.sql("SELECT id, _change_type FROM table_changes('fed', 4)"),
        outcome(lambda: changes(startingVersion=0).count()),
        outcome(lambda: changes(startingVersion=3, endingVersion=2).count()),
        outcome(lambda: changes().count()),
    ]
