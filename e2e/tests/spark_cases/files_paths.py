"""Which files a read takes, the other formats, and writing files."""

import gzip
import os
import re
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import functions as F

ROOT = Path("/lakehouse/default/Files")
VALUES = """SELECT * FROM VALUES
    (1, 'a,b', 1e0, 1.50, true, DATE'2024-01-02', TIMESTAMP'2024-01-02 03:04:05.678912'),
    (2, ' say "hi" \\\\ ', 1e10, -0.01, false, NULL, NULL), (3, '', 1.5e-5, NULL, NULL, NULL, NULL),
    (4, NULL, double('NaN'), NULL, NULL, NULL, NULL), (5, 'x\\ny é', 123456.789e0, NULL, NULL, NULL, NULL),
    (6, '#a\\\\b', NULL, NULL, NULL, NULL, NULL) AS t(n, s, d, m, b, day, at)"""


def put(folder, *names):
    for name in names:
        (ROOT / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / folder / name).write_text(f"{name}\n")
    return f"Files/{folder}"


def parquet(path, use_int96=False, **columns):
    (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), ROOT / path, use_deprecated_int96_timestamps=use_int96)
    return f"Files/{path.rpartition('/')[0]}"


def contents(folder, read=Path.read_bytes):
    """Hadoop's checksum files are left out."""
    found = [path for path in (ROOT / folder).rglob("*") if path.is_file() and not path.name.startswith(".")]
    names = [re.sub(r"part-\d+-[0-9a-f-]{36}", "part", str(path.relative_to(ROOT / folder))) for path in found]
    return sorted(
        [name, read(path).decode() if path.stat().st_size else ""] for name, path in zip(names, found, strict=True)
    )


def failure(act):
    try:
        return act()
    except Exception as error:
        return re.search(r"\[([A-Z_]+)", str(error))[1]


def tail(column):
    return F.regexp_replace(column, "^.*/Files/", "")


def case_folder(spark):
    return spark.read.text(put("folder", "a.csv", "b", "_hidden", ".dot", "inner/c.csv"))


def case_recursive(spark):
    folder = put("deep", "a.csv", "x/b.csv", "x/c.txt", "y=1/d.csv", "_z/e.csv")
    return spark.read.csv(folder, recursiveFileLookup=True, pathGlobFilter="*.csv")


def case_globs(spark):
    folder = put("glob", "a1.csv", "a2.csv", "b1.csv", "_a.csv", "x/c.csv", "y/d.csv", "y/z/e.csv")
    globs = "*.csv", "a?.csv", "[ab]1.csv", "[^a]1.csv", "{a1,x/c}.csv", "*/*.csv", "*", "y/", "a[1-2].csv"
    return [spark.read.text(f"{folder}/{glob}") for glob in globs]


def case_list(spark):
    folder = put("list", "a", "b", "c")
    return spark.read.text([f"{folder}/a", f"/lakehouse/default/{folder}/b"]), spark.read.format("csv").option(
        "path", folder
    ).load()


def case_odd_names(spark):
    folder = put("odd", "a b.csv", "50%.csv", "é#1.csv", "x%20y.csv", "p+q&r.csv")
    named = spark.read.csv(folder).select("_c0", tail(F.input_file_name()).alias("file"), "_metadata.file_name")
    return named, spark.read.csv(f"{folder}/x%20y.csv"), spark.read.csv(f"{folder}/é#1.csv")


def case_missing(spark):
    (ROOT / "none").mkdir()
    paths = "Files/missing.csv", "Files/none/*.csv", "Files/none"
    return [
        failure(lambda read=read, path=path: read(path).columns)
        for path in paths
        for read in (spark.read.csv, spark.read.json, spark.read.parquet)
    ]


def case_empty_folder_with_schema(spark):
    (ROOT / "bare").mkdir()
    return [spark.read.schema("a int").format(name).load("Files/bare") for name in ("csv", "json", "parquet")]


def case_modified(spark):
    folder = put("aged", "old", "new")
    os.utime(ROOT / "aged/old", (1e9, 1e9))
    return [spark.read.option(name, "2010-01-01T00:00:00").text(folder) for name in ("modifiedAfter", "modifiedBefore")]


def case_partitions(spark):
    first = "i=01/l=1/d=1.5/day=2024-01-02/at=2024-01-02 03%3A04%3A05/s=true/n=__HIVE_DEFAULT_PARTITION__/a"
    frame = spark.read.csv(
        put("parts", first, "i=2/l=3000000000/d=2/day=2024-01-03/at=2024-01-02 03%3A04%3A06/s=a%2Fb/n=1/b", "top")
    )
    return frame, frame.where("i = 2").select("s")


def case_partitions_and_base_path(spark):
    folder = put("based", "y=1/m=01/a", "y=2/m=02/b")
    return [
        spark.read.csv(f"{folder}/y=1"),
        spark.read.csv(f"{folder}/y=1/m=01/a"),
        spark.read.option("basePath", folder).csv(f"{folder}/y=1"),
        spark.read.csv(f"{folder}/*/*"),
        spark.read.csv(folder, schema="m string, v string"),
        failure(lambda: spark.read.csv(f"{folder}/*").columns),
    ]


def case_file_name_after_other_operations(spark):
    frame = spark.read.csv(put("named", "a", "b")).toDF("v").withColumn("w", F.lit(1)).where("w = 1").select("w", "v")
    name = tail(F.input_file_name())
    return [
        frame.withColumn("file", name).withColumn("x", F.lit(2)),
        frame.union(frame).dropna().select("*", name.alias("file")),
        frame.selectExpr("v", "substring_index(input_file_name(), '/', -1) AS file"),
        frame.where(F.input_file_name().endswith("a")),
        frame.dropDuplicates(["v"]).withColumn("file", name),
        frame.groupBy(name.alias("file")).count(),
        frame.select(F.input_file_name()).columns,
        spark.range(1).select(F.input_file_name()),
    ]


def case_metadata(spark):
    frame = spark.read.text(put("meta", "a", "bb"))
    kept = frame.select("*", "_metadata")
    return kept.dtypes, kept.select("_metadata.file_size"), frame.withColumn("path", tail(F.col("_metadata.file_path")))


def case_text(spark):
    (ROOT / "text").write_bytes(b"\xef\xbb\xbfa\r\n\nb;c\rd")
    return [spark.read.text("Files/text", **options) for options in ({}, {"wholetext": True}, {"lineSep": ";"})]


def case_binary_file(spark):
    frame = spark.read.format("binaryFile").load(put("binary", "a b"))
    return frame.dtypes, frame.select(tail("path").alias("path"), "length", "content")


def case_xml_refused(spark):
    (ROOT / "a.xml").write_text("<r><a>1</a></r>")
    return spark.read.format("xml").option("rowTag", "r").load("Files/a.xml")


def case_parquet_types(spark):
    at = datetime(2024, 1, 2, 3, 4, 5)
    kinds = {"u": pa.array([200], pa.uint8()), "big": pa.array(["x"], pa.large_string()), "m": [Decimal("1.5")]}
    kinds |= {"local": pa.array([at], pa.timestamp("ms")), "at": pa.array([at], pa.timestamp("us", "UTC"))}
    kinds |= {"a.b": [[{"x": 1}]], "coded": pa.array(["x"]).dictionary_encode(), "none": [None]}
    old = parquet("int96/a", use_int96=True, at=[at, datetime(9999, 12, 31)])
    return spark.read.parquet(parquet("types/a.parquet", **kinds)), spark.read.parquet(old)


def case_parquet_schemas(spark):
    parquet("merge/a.parquet", a=pa.array([1], pa.int32()), s=[{"x": 1}])
    folder = parquet("merge/b.parquet", b=["x"], s=[{"y": 2}], a=pa.array([2], pa.int32()))
    return [
        spark.read.parquet(folder),
        spark.read.parquet(folder, mergeSchema=True),
        spark.read.schema("B string, a long, c date").parquet(folder),
        failure(spark.read.schema("a string").parquet(folder).collect),
    ]


def writes(name, query=VALUES, **options):
    def case(spark):
        folder = f"written/{name}{abs(hash((query, str(options))))}"
        spark.sql(query).coalesce(1).write.format(name).options(**options).save(f"Files/{folder}")
        return contents(
            folder, lambda path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )

    return case


NESTED = (
    "SELECT array(1, NULL) a, named_struct('x', 1, 'y', string(NULL)) s, map('k', array(1.5e0)) m, X'6869' b, char(1) c"
)
case_write_csv = writes("csv", header=True)
case_write_csv_quoting_all = writes("csv", header=True, quoteAll=True, escape='"', sep=";")
case_write_csv_options = writes(
    "csv",
    nullValue="NA",
    emptyValue="",
    dateFormat="d MMM yy",
    timestampFormat="yyyy/MM/dd hh:mm a XXX",
    timeZone="Asia/Kolkata",
    lineSep="\r\n",
    ignoreLeadingWhiteSpace=False,
    escapeQuotes=False,
    compression="gzip",
)
case_write_csv_without_quotes = writes("csv", quote="")
case_write_csv_of_one_column = writes("csv", "SELECT * FROM VALUES ('#a'), ('a\\r'), (NULL), (''), (' ') AS t(s)")
case_write_csv_of_no_rows = writes("csv", "SELECT 1 a WHERE false", header=True)
case_write_csv_nested = writes("csv", NESTED)
case_write_json = writes("json")
case_write_json_nested = writes("json", NESTED)
case_write_json_with_nulls = writes("json", NESTED, ignoreNullFields=False)
case_write_text = writes("text", "SELECT * FROM VALUES ('a'), (NULL) AS t(s)")
case_write_text_of_numbers = writes("text", "SELECT 1")


case_write_csv_in_latin = writes(
    "csv",
    "SELECT 'a€' s, timestamp_ntz'2024-01-02 03:04:05' t, float(0.1) f, 0.00000001 m, -0e0 z",
    encoding="ISO-8859-1",
)
case_write_json_of_small_numbers = writes(
    "json", "SELECT float(0.1) f, 0.00000001 m, 1e7 a, 0.001e0 b, 9999999e0 c, NULL n, decimal(0) z"
)


def case_write_partitions_of_other_types(spark):
    spark.sql(VALUES).where("n = 1").drop("s").write.partitionBy("d", "m", "b", "day", "at").csv("Files/typed")
    return contents("typed")


def case_parquet_in_nanoseconds(spark):
    return spark.read.parquet(parquet("nanos/a", at=pa.array([0], pa.timestamp("ns"))))


def case_parquet_beside_another_file(spark):
    put("mixed", "z.txt")
    return failure(spark.read.parquet(parquet("mixed/a.parquet", a=[1])).collect)


def case_file_name_after_reordering(spark):
    frame = spark.read.text(put("reordered", "a"))
    others = frame.limit(1), frame.orderBy("value"), frame.coalesce(1), frame.repartition(2), frame.distinct()
    return [other.withColumn("file", tail(F.input_file_name())) for other in others]


def case_write_parquet(spark):
    spark.sql(VALUES).crossJoin(spark.sql(NESTED).toDF(*"vwxyz")).coalesce(1).write.parquet("Files/out")
    spark.sql(VALUES).where("false").write.parquet("Files/nothing")
    return spark.read.parquet("Files/out"), contents("out", lambda _: b""), spark.read.parquet("Files/nothing")


def case_write_modes(spark):
    def after(mode, number):
        spark.range(number, number + 1).coalesce(1).write.mode(mode).csv("Files/modes")
        return contents("modes")

    put("modes", "stray.txt", "inner/old")
    return [failure(lambda: after("error", 0)), after("ignore", 1), after("overwrite", 2), after("append", 3)]


def case_write_partitions(spark):
    def after(rows, **options):
        frame = spark.createDataFrame(rows, "p string, v int, q int").coalesce(1)
        frame.write.options(**options).partitionBy("P", "q").mode("overwrite").json("Files/split")
        found = spark.read.json("Files/split")
        return contents("split"), found.dtypes, sorted(found.collect())

    return [
        after([("a/b: c%", 1, 1), (None, 2, 1), ("", 3, 1), ("é", 4, 2)]),
        after([("é", 5, 2), ("new", 6, 1)], partitionOverwriteMode="dynamic"),
        after([("only", 7, 1)]),
    ]


def case_write_several_files(spark):
    spark.range(5).coalesce(1).write.option("maxRecordsPerFile", 2).csv("Files/few")
    spark.range(30).repartition(3).write.csv("Files/three")
    return contents("few"), len(contents("three"))
