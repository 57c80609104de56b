"""The Spark session as Fabric has it: names, the catalog, eager analysis, settings and the classic API."""

from notebooks import prints

TOOLS = """
from pyspark.sql import functions as F

def rows(query, *arguments, **frames):
    frame = spark.sql(query, *arguments, **frames) if isinstance(query, str) else query
    return sorted(map(tuple, frame.collect()))

def gives(query, *expected):
    assert rows(query) == list(expected), (query, rows(query))

def fails(action, kind, words):
    try:
        spark.sql(action) if isinstance(action, str) else action()
    except Exception as error:
        assert type(error).__name__ == kind and words in str(error), (action, type(error), str(error))
    else:
        raise AssertionError(f"{action} succeeded")
"""

NAMES = """
spark.range(3).write.saveAsTable("Sales")
spark.sql("CREATE SCHEMA Other")
spark.range(1).write.saveAsTable("other.sales")
spark.range(2).write.saveAsTable("Flat.t")
workspace = "`" + spark.conf.get("trident.workspace.name") + "`"
for name in ["SALES", "dbo.sales", "lh.sales", "LH.dbo.sales", f"{workspace}.LH.dbo.sales", "spark_catalog.dbo.sales",
             "delta.`Tables/dbo/sales`"]:
    assert spark.table(name).count() == 3 and spark.catalog.tableExists(name), name
    gives(f"SELECT count(*) FROM {name}", (3,))
gives("SELECT dbo.sales.id FROM dbo.sales JOIN other.sales ON dbo.sales.id = other.sales.id", (0,))
gives("SELECT count(*) FROM sales, flat.t x, (SELECT 1) y, other.sales z WHERE sales.id = x.id", (2,))
gives("WITH sales AS (SELECT id + 5 id FROM sales), b AS (SELECT max(id) FROM sales) SELECT * FROM b", (7,))
gives("SELECT count(*) FROM (WITH sales AS (SELECT 1) SELECT * FROM sales) a CROSS JOIN sales", (3,))
gives("SELECT extract(year FROM DATE '2020-01-01'), id IS DISTINCT FROM id FROM other.sales -- FROM no", (2020, False))
gives("SELECT p, v FROM other.sales LATERAL VIEW posexplode(array(7)) e AS p, v", (0, 7))
gives("SELECT a, b FROM VALUES (1, 2), (3, 4) AS v(a, b) WHERE a IN (SELECT id FROM sales)", (1, 2))
gives("SELECT count(*) FROM IDENTIFIER('flat.t')", (2,))
gives("SET my.n = 2; SELECT ${my.n}, current_database()", (2, "dbo"))
assert rows("SELECT :a, ':a' FROM IDENTIFIER(:t)", {"a": "it's \\\\", "t": "other.sales"}) == [("it's \\\\", ":a")]
assert rows("SELECT id + ? FROM {d}", [1], d=spark.table("other.sales")) == [(1,)]
"""

VIEWS = """
frame = spark.table("sales")
frame.createTempView("v")
query = spark.sql("SELECT * FROM v")
spark.sql("CREATE TEMP VIEW w (n) AS SELECT id FROM v; CREATE VIEW kept AS SELECT count(*) n FROM sales")
spark.range(1).write.mode("append").saveAsTable("sales")
assert [each.count() for each in (frame, query, spark.table("v"), spark.table("w"))] == [4] * 4
spark.sql("SELECT * FROM v WHERE id = 2").createOrReplaceTempView("v")
assert query.count() == 4
gives("SELECT w.n FROM w", (2,))
gives("SELECT count(*) FROM sales VERSION AS OF 0 old", (3,))
assert spark.table("sales@v0").count() == 3
frame.createGlobalTempView("g")
assert spark.table("global_temp.g").count() == 4
fails("CREATE VIEW bad AS SELECT * FROM v", "AnalysisException", "INVALID_TEMP_OBJ_REFERENCE")
fails("CREATE OR REPLACE VIEW kept AS SELECT * FROM kept", "AnalysisException", "RECURSIVE_VIEW")
"""

CATALOG = """
gives("SHOW TABLES", ("", "v", True), ("", "w", True), ("dbo", "kept", False), ("dbo", "sales", False))
gives("SHOW SCHEMAS", ("dbo",), ("other",))
gives("DESCRIBE sales", ("id", "bigint", None))
assert ("Provider", "delta", "") in rows(spark.sql("DESCRIBE EXTENDED sales").filter("comment = ''"))
assert "Type: VIEW" in spark.sql("SHOW TABLE EXTENDED IN dbo LIKE 'k*'").first().information
assert [column.name for column in spark.catalog.listColumns("kept")] == ["n"]
assert [table.tableType for table in spark.catalog.listTables("flat", "t")] == ["MANAGED"]
java = spark._jsparkSession.catalog()
assert java.tableExists("Flat", "t") and java.tableExists("Flat.t") and not java.tableExists("nowhere", "t")
gives("USE other; SELECT count(*), max(n) FROM sales, dbo.kept", (1, 4))
fails("DROP SCHEMA other", "AnalysisException", "SCHEMA_NOT_EMPTY")
fails("DROP TABLE dbo.kept", "AnalysisException", "WRONG_COMMAND_FOR_OBJECT_TYPE")
spark.sql("USE LH; DROP SCHEMA other CASCADE; DROP TABLE flat.t; DROP TABLE IF EXISTS no.t")
assert not spark.catalog.databaseExists("other") and not spark.catalog.tableExists("flat.t")
fails("SELECT * FROM other.sales", "AnalysisException", "TABLE_OR_VIEW_NOT_FOUND")
fails("CREATE FUNCTION f AS 'x'", "Unsupported", "CREATE FUNCTION")
"""

ANALYSIS = """
a, b = spark.range(3), spark.range(2).withColumn("b", F.lit("x"))
for mistake in [lambda: a.select("no"), lambda: a.withColumn("x", F.col("no")), lambda: a.filter("no > 1"),
                lambda: a.join(b, "no"), lambda: a["no"], "SELECT no FROM range(1)"]:
    fails(mistake, "AnalysisException", "UNRESOLVED_COLUMN")
fails(lambda: a.crossJoin(b).select("id"), "AnalysisException", "AMBIGUOUS_REFERENCE")
fails(lambda: spark.table("no"), "AnalysisException", "TABLE_OR_VIEW_NOT_FOUND")
fails("SELECT 1 +* (", "ParseException", "PARSE_SYNTAX_ERROR")
assert not hasattr(a, "no")
joined = a.join(b, a.id == b.id)
assert joined.drop(b.id).columns == ["id", "b"] and joined.select(b["*"]).columns == ["id", "b"]
gives(a.alias("l").join(b.alias("r"), F.col("l.id") == F.col("r.id")).select("r.id").filter(F.col("id") > 0), (1,))
assert b.groupBy("id").pivot("b").count().columns == ["id", "x"]
chain = a
for n in range(450):
    chain = chain.withColumn(f"c{n}", a.id + n)
assert chain.orderBy("id").first().c449 == 449
keyed = a.withColumn("key", F.expr("uuid()")).cache()
assert rows(keyed) == rows(keyed) and keyed.is_cached and keyed.filter(a.id > 0).count() == 2
assert rows(a.localCheckpoint()) == rows(a)
"""

SESSION = """
from concurrent.futures import ThreadPoolExecutor
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession, SQLContext
import com.microsoft.spark.fabric

assert SparkSession.builder.appName("x").config("my.key", True).enableHiveSupport().getOrCreate() is spark
assert ThreadPoolExecutor().submit(SparkSession.getActiveSession).result() is spark
assert isinstance(spark, SparkSession) and isinstance(a, DataFrame) and SparkContext.getOrCreate() is sc
assert [spark.conf.get(key) for key in ("my.key", "spark.sql.ansi.enabled")] == ["true", "false"]
assert sc.getConf().get("trident.lakehouse.name") == "LH" and spark.conf.get("no.key", None) is None
gives(SQLContext(sc).sql("SELECT 1"), (1,))
gives(spark.read.json(sc.parallelize(['{"a": 1}'])), (1,))
assert not a.rdd.isEmpty()
fails(lambda: getattr(getattr(a, "r" + "dd"), "map"), "Unsupported", "mapInPandas")
fails(lambda: spark.conf.set("spark.sql.groupByOrdinal", False), "Unsupported", "changes results")
"""

CORRECTIONS = """
from datetime import date

d = spark.sql("SELECT true b, 'x' s, '2020-01-05T10:00:00Z' iso, TIMESTAMP '2020-01-01 10:00:00' t, array('p', 'q') l")
d.createTempView("d")
for text, column, expected in [
    ("CAST(s AS DOUBLE)", d.s.cast("double"), None),
    ("CAST(s AS DECIMAL(5, 2))", d.s.cast("decimal(5,2)"), None),
    ("CAST(iso AS DATE)", d.iso.cast("date"), date(2020, 1, 5)),
    ("to_date(t)", F.to_date("t"), date(2020, 1, 1)),
    ("(b = 1)", d.b == 1, True),
    ("concat_ws('|', b, t, l, NULL)", F.concat_ws("|", "b", "t", "l", F.lit(None)), "true|2020-01-01 10:00:00|p|q"),
    ("initcap('a-b c')", F.initcap(F.lit("a-b c")), "A-b C"),
    ("regexp_replace(s, '(x)', '$1y')", F.regexp_replace("s", "(x)", "$1y"), "xy"),
    (r"regexp_replace(s, 'x', r'\\$1\\\\')", F.regexp_replace("s", "x", r"\\$1\\\\"), "$1\\\\"),
    ("element_at(l, 5)", F.element_at("l", 5), None),
]:
    found = [rows(each) for each in (f"SELECT {text} FROM d", d.selectExpr(text), d.select(column))]
    assert found == [[(expected,)]] * 3, (text, found)
assert spark.sql("SELECT CAST(d.iso AS DATE) FROM d").columns == d.select(d.iso.cast("date")).columns == ["iso"]
gives("SELECT count(*) FROM d WHERE d.b == 1 GROUP BY CAST(iso AS DATE)", (1,))
gives("SELECT * FROM (SELECT s, 2 n FROM d) PIVOT (sum(n) FOR s IN ('x', 'y'))", (2, None))
spark.sql("CREATE TEMP VIEW thirds AS SELECT uuid() u, 2.0 / 3 share, '1' + 1 n")
assert spark.sql("DESCRIBE thirds").collect()[1].data_type == "decimal(7,6)"
spark.sql("CACHE TABLE thirds")
gives("SELECT CAST(share AS STRING), n FROM thirds", ("0.666667", 2.0))
d.select("b", "s").write.saveAsTable("flags")
spark.sql("MERGE INTO flags f USING d ON f.b = 1 AND f.s = d.s WHEN MATCHED AND d.b == 1 THEN UPDATE SET s = 'new'")
gives("TABLE flags", (True, "new"))
spark.sql("CREATE TABLE far LOCATION 'Files/far' AS SELECT 1 n; DROP TABLE far")
spark.catalog.createTable("again", path="Files/far")
gives("SELECT * FROM again", (1,))
"""


def test_names_views_and_the_catalog_mean_what_they_do_on_fabric(workspace):
    lakehouse = workspace.lakehouse("LH", schemas=True)
    workspace.lakehouse("Flat")
    assert prints(workspace, TOOLS, NAMES, VIEWS, CATALOG, "print('done')", lakehouse=lakehouse) == ["done"]
    assert prints(workspace, "print(spark.table('kept').first().n)", lakehouse=lakehouse) == ["4"]


def test_mistakes_are_raised_at_their_line_and_the_session_is_a_classic_one(workspace):
    assert prints(
        workspace, TOOLS, ANALYSIS, SESSION, CORRECTIONS, "print('done')", lakehouse=workspace.lakehouse()
    ) == ["done"]
