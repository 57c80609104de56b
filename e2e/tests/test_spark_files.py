"""What reading and writing files does beyond the cases that Apache Spark has answered."""

from notebooks import prints

HELPERS = """
    import os, random
    from pathlib import Path
    from pyspark.sql import functions as F
    FILES = Path("/lakehouse/default/Files")
    FILES.mkdir(exist_ok=True)

    def refusal(act):
        try:
            act()
        except Exception as error:
            return type(error).__name__
"""

# Blocks are made tiny, so that records, characters and line ends fall across their edges.
AGREEMENT = r"""
    import csv, io, json
    from unittest.mock import patch
    from muslin_kernel.spark.reading import csv_files, csv_records, json_files, lines

    choose, native = random.Random(7), []
    PLAIN = [
        ["1", "-2147483647", "007", ""], ["5", "9223372036854775807"],
        ["1.5", "-0.0", "2e10", '"3"'], ["true", "FALSE"],
        ["2024-02-29", "0001-01-01", '""'], ["2024-01-02 03:04:05", "9999-12-31T23:59:59.999999Z"],
        ["x", " é ", '"a,b"', 'c"d', "\\"], [""],
    ]
    ODD = ["+1", " 2", "1,2", '"a"b', '"\\""', "2024-1-2", "2024-01-02", "NaN", "99999999999999999999", '"']

    def seen(frame):
        return frame.dtypes, sorted(map(repr, frame.collect()))

    by_sail = csv_files.Reader.by_sail
    for round in range(16):
        pools = [pool + choose.sample(ODD, round % 2) for pool in choose.sample(PLAIN, 4)]
        end = choose.choice(["\n", "\r\n"])
        rows = ["a,b,c,d", *(",".join(map(choose.choice, pools)) for _ in range(25))]
        (FILES / "a.csv").write_bytes(end.join(rows).encode())
        read = lambda **more: spark.read.csv("Files/a.csv", header=True, **more)
        with patch.object(csv_files.Reader, "by_sail", lambda self: native.append(1) or by_sail(self)):
            with patch.object(lines, "BLOCK_BYTES", choose.choice([257, 1 << 20])):
                inferred = read(inferSchema=True)
                fast = seen(inferred), seen(read(schema=inferred.schema))
        with patch.object(csv_records, "MOST_PLAIN_COLUMNS", 0):
            assert fast == (seen(read(inferSchema=True)), seen(read(schema=inferred.schema))), rows
    print(len(native) >= 16)

    for size in (7, 64, 1 << 20):
        rows = [["".join(choose.choices('aé,"\n', k=choose.randint(1, 6))) for _ in range(3)] for _ in range(30)]
        rows[0] = ["ab", "c", "d"]
        with open(FILES / "b.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)
        with patch.object(lines, "BLOCK_BYTES", size):
            assert list(map(list, spark.read.csv("Files/b.csv", multiLine=True, escape='"').collect())) == rows

    VALUES = [1, 2.5, "", "x", "2024-01-02", None, True, [], [1, None], [None, 2.5], {}, {"k": 1}, [{"k": "v"}], 2**63]
    for round in range(16):
        pools = {name: choose.sample(VALUES, choose.randint(1, 2)) for name in "abc"}
        rows = [json.dumps({"n": n, **{k: choose.choice(pool) for k, pool in pools.items()}}) for n in range(8)]
        (FILES / "a.json").write_text("\n".join(rows))
        with patch.object(lines, "BLOCK_BYTES", choose.choice([50, 1 << 20])):
            fast = seen(spark.read.json("Files/a.json"))
        with patch.object(json_files, "by_arrow", lambda block, schema: None):
            assert fast == seen(spark.read.json("Files/a.json")), rows
"""


def test_the_fast_and_slow_routes_agree(workspace):
    assert prints(workspace, HELPERS, AGREEMENT, lakehouse=workspace.lakehouse()) == ["True"]


def test_reads_keep_their_files_and_failed_writes_change_nothing(workspace):
    cell = """
        spark.range(3).write.csv("Files/out")
        early = spark.read.csv("Files/out")
        spark.range(2).write.mode("append").csv("Files/out")
        print(early.count(), spark.read.csv("Files/out").count())

        before = sorted(os.listdir(FILES / "out"))
        overwrite = lambda frame: frame.write.mode("overwrite")
        broken = spark.range(9).selectExpr("if(id = 8, raise_error('no'), id) a")
        print(bool(refusal(lambda: overwrite(broken).csv("Files/out"))))
        print(refusal(lambda: overwrite(spark.range(1)).csv("Files/out", compression="lz4")))
        print(refusal(lambda: overwrite(spark.range(1)).orc("Files/out")))
        print(before == sorted(os.listdir(FILES / "out")))

        overwrite(early.where("_c0 > 0")).csv("Files/out")
        print(spark.read.csv("Files/out").count())

        local = f"file:{os.getcwd()}/a b"
        spark.range(4).write.json(local)
        print(spark.read.json(local).count(), spark.read.json(f"{local}/*.json").count())

        (FILES / "single").write_text("old")
        overwrite(spark.range(1)).csv("Files/single")
        print(spark.read.csv("Files/single").first()[0], sorted(os.listdir(FILES)))

        spark.range(200_000).orderBy(F.desc("id")).coalesce(1).write.csv("Files/sorted")
        for options in ({}, {"nullValue": "NA"}):
            print(spark.read.csv("Files/sorted", "n int", **options).toPandas().n.is_monotonic_decreasing)

        (FILES / "w.csv").write_bytes("5 €".encode("cp1252"))
        print(spark.read.csv("Files/w.csv", encoding="windows-1252").first()[0])

        for other in ("abfss://c@other.dfs.core.windows.net/a", "wasbs://c@other.blob.core.windows.net/a", "s3a://b/a"):
            print(refusal(lambda: spark.read.csv(other).count()), refusal(lambda: spark.range(1).write.csv(other)))
    """
    assert prints(workspace, HELPERS, cell, lakehouse=workspace.lakehouse()) == [
        *(
            "3 5",
            "True",
            "Unsupported",
            "Unsupported",
            "True",
            "2",
            "4 4",
            "0 ['out', 'single']",
            "True",
            "True",
            "5 €",
        ),
        *["Unsupported Unsupported"] * 3,
    ]


def test_a_row_of_a_delta_table_knows_its_file(workspace):
    cell = """
        spark.range(2).selectExpr("id AS p", "id").write.format("delta").partitionBy("p").save("Files/delta")
        table = spark.read.load("Files/delta")
        for row in table.withColumn("file", F.input_file_name()).orderBy("id").collect():
            print(row.p, os.listdir(FILES / f"delta/p={row.id}") == [row.file.rpartition("/")[2]])
        print(refusal(lambda: table.join(spark.range(1), "id").select(F.input_file_name()).collect()))
    """
    assert prints(workspace, HELPERS, cell, lakehouse=workspace.lakehouse()) == ["0 True", "1 True", "Unsupported"]
