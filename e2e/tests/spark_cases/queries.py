"""Whole queries, in SQL and in the DataFrame API, where a column's type comes from far away."""
# ruff: noqa: E501

from datetime import date, datetime
from decimal import Decimal

from pyspark.sql import Window
from pyspark.sql import functions as F

SCHEMA = (
    "id int, shop string, price decimal(10,2), big decimal(38,18), qty string, rate double, paid boolean, at timestamp"
)
ROWS = [
    (1, "a", Decimal("2.50"), Decimal("123456.5"), "3", 0.00002, True, datetime(2024, 3, 3, 10)),
    (2, "a", Decimal("-0.20"), Decimal("0.25"), "1.5", 2.5, False, datetime(2024, 3, 4, 0, 0, 1, 500000)),
    (3, "b", Decimal("10.00"), Decimal("7"), "n/a", 3e7, True, datetime(2024, 12, 31)),
    (4, None, None, None, None, None, None, None),
]


def sales(spark):
    frame = spark.createDataFrame(ROWS, SCHEMA)
    frame.createOrReplaceTempView("sales")
    shops(spark).createOrReplaceTempView("shops")
    return frame


def shops(spark):
    return spark.createDataFrame(
        [("a", "1", date(2020, 1, 1)), ("b", "x", None)], "shop string, id string, opened date"
    )


QUERIES = {
    "ctes": "WITH s AS (SELECT shop, sum(price) total, count(*) n FROM sales GROUP BY shop), "
    "t (shop, mean) AS (SELECT shop, total / n FROM s) SELECT shop, mean * 2 / 3 AS v FROM t",
    "titles": "SELECT price / 3, CAST(qty AS INT), qty + 1, weekday(at), concat(shop, '-', rate), -qty FROM sales",
    "join_of_unlike_keys": "SELECT s.id, h.id + 1 AS n FROM sales s LEFT JOIN shops h ON h.id = s.id AND s.paid = 1",
    "join_using": "SELECT shop, s.price / s.id v FROM sales s JOIN shops h USING (shop) WHERE h.opened < '2021'",
    "subqueries": "SELECT id, price / (SELECT sum(price) FROM sales) share FROM sales s "
    "WHERE EXISTS (SELECT 1 FROM shops h WHERE h.shop = s.shop) AND id IN (SELECT id + 0 FROM sales WHERE paid = 1)",
    "derived": "SELECT x.v / 7 v FROM (SELECT price / 3 v FROM sales UNION ALL SELECT 1.0 / 3) x",
    "grouping": "SELECT CASE WHEN paid = 1 THEN 1 ELSE 0.5 END k, sum(price) / 3 v FROM sales "
    "GROUP BY CASE WHEN paid = 1 THEN 1 ELSE 0.5 END HAVING sum(qty) > '1' ORDER BY v / 2",
    "simple_case": "SELECT CASE paid WHEN 1 THEN price WHEN 0 THEN 0 END v, CASE id WHEN '1' THEN 'x' END w FROM sales",
    "windows": "SELECT price / sum(price) OVER (PARTITION BY shop) v, avg(qty) OVER () w FROM sales",
    "wide_decimals": "SELECT big / big a, big * big b, big * price c, big + id d, price / big e FROM sales",
    "precedence": "SELECT (id + 1) * price - -2 / (price + 1) v, NOT paid = 1 OR id = 2 w, shop || rate x FROM sales",
    "odd_syntax": "SELECT trim(BOTH 'a' FROM shop) a, substring(shop FROM 1 FOR 1) b, position('a' IN shop) c, "
    "at + INTERVAL '1' DAY + INTERVAL 1 HOUR 2 MINUTES d, id IS NOT DISTINCT FROM 1 e, /* why */ price/2 f, "
    "filter(array(1, 2), id -> id / 2 > 0.6) g, DATE '2024-01-01' h, 1e1 / 4 i, .5 / 3 j, id NOT IN (1, 2) k FROM sales",
    "distinct_count": "SELECT count(DISTINCT qty + 1) a, sum(DISTINCT qty) b, sum(price) FILTER (WHERE id > 1) / 3 c FROM sales",
    "values": "SELECT * FROM VALUES (1, 1.0 / 3), (2, 2.0 / 3) AS v (n, share)",
    "union_of_types": "SELECT id v FROM sales UNION ALL SELECT shop FROM shops",
    "union_with_null": "SELECT id, NULL v, rate FROM sales UNION SELECT 1.5, price, 'x' FROM sales ORDER BY id LIMIT 9",
    "values_of_types": "SELECT * FROM VALUES (NULL, 1), (2, 2.5) AS v (n, share)",
    "lateral_view": "SELECT id / 2.0 v, part + 1 w FROM sales LATERAL VIEW explode(split(qty, '[.]')) p AS part",
    "pivot": "SELECT * FROM (SELECT shop, paid, price FROM sales) PIVOT (sum(price) FOR shop IN ('a', 'b'))",
    "rollup": "SELECT shop, grouping(shop) g, count(*) n FROM sales GROUP BY ROLLUP (shop)",
    "null_order": "SELECT collect_list(id) v FROM (SELECT id FROM sales ORDER BY shop DESC, id LIMIT 2)",
}

FRAMES = {
    "arithmetic": lambda d: d.select(d.price / 3, d.price * d.id / 7, d.big / d.price, (d.qty * 2).alias("twice")),
    "with_column": lambda d: d.withColumn("a", F.col("price") / F.col("id")).select((F.col("a") / 3).alias("b")),
    "literals": lambda d: d.select(
        (d.price * 1.5).alias("a"), (d.price / F.lit("0.3").cast("decimal(1,1)")).alias("b")
    ),
    "when": lambda d: d.select(
        F.when(d.paid == 1, 1).when(d.id == "2", 2.5).alias("a"), F.when(d.paid, 0).otherwise(d.shop).alias("b")
    ),
    "null_first": lambda d: d.select(
        F.when(d.paid, None).otherwise(d.price).alias("a"),
        F.coalesce(F.lit(None), d.at).alias("b"),
        F.array(F.lit(None), d.id).alias("c"),
        F.expr("if(paid, NULL, shop)").alias("d"),
        F.when(d.paid, F.array()).otherwise(F.array(d.id)).alias("e"),
        F.create_map(F.lit("a"), d.id, F.lit("b"), d.price).alias("f"),
        F.lag("price", 1, 0).over(Window.orderBy("id")).alias("g"),
        F.when(d.paid, d.at.cast("date")).otherwise(d.at).alias("h"),
    ),
    "outer_join_key": lambda d: d.select("id").join(d.select((d.rate + 0).alias("id")), "id", "full"),
    "self_join": lambda d: d.alias("a").join(d.alias("b"), F.col("a.id") == F.col("b.id") + 1).select("a.id", "b.shop"),
    "join_by_frames": lambda d: (
        lambda h: d.join(h, d.shop == h.shop).drop(h.shop).drop(h.id).select(d.price / d.id, "shop")
    )(shops(d.sparkSession)),
    "first_and_last": lambda d: d.orderBy("id").groupBy("shop").agg(F.first("id"), F.last("id"), F.collect_list("id")),
    "renamed": lambda d: d.withColumnRenamed("ID", "n").withColumn("SHOP", F.lit(1)).drop("PRICE", "nothing").limit(0),
    "exploded": lambda d: d.select(
        "id", F.posexplode_outer(F.split("qty", r"\.")), F.lit(1), F.lit("x"), d.id.isNull()
    ),
    "case_in_fill": lambda d: d.fillna({"SHOP": "?"}).fillna(9, ["RATE"]).select("ID", "shop", "rate"),
    "case_in_subsets": lambda d: d.dropna(subset="SHOP").dropDuplicates(["SHOP"]).select("shop"),
    "case_in_joins": lambda d: (
        d.select("shop")
        .join(shops(d.sparkSession), "SHOP")
        .unionByName(shops(d.sparkSession).toDF("SHOP", "ID", "Opened"))
    ),
    "case_in_groups": lambda d: d.groupBy("SHOP").sum("PRICE").withColumnsRenamed({"shop": "a", "A": "b"}),
    "case_in_fields": lambda d: d.select(F.struct("id", "shop").alias("s")).select(
        "S.ID", F.col("s").withField("SHOP", F.lit(1)).cast("string").alias("t")
    ),
    "dictionary_aggregate": lambda d: d.groupBy("shop").agg({"price": "max", "*": "count"}),
    "fill_of_types": lambda d: d.fillna(1.7).fillna(True).fillna({"shop": 0, "at": "2020-01-01"}).drop("big"),
    "union_of_structs": lambda d: d.select(F.struct(F.lit(None).alias("a")).alias("s")).union(
        d.select(F.struct(d.id.alias("a")))
    ),
    "titles": lambda d: d.groupBy(F.year("at")).agg(
        F.count("*"), F.countDistinct("shop"), F.round(F.avg("id"), 1), F.max("qty")
    ),
    "column_methods": lambda d: d.select(
        d.shop.substr(1, 1), d.qty.startswith("1"), d.id.like("1%").alias("like"), d.shop.eqNullSafe(None), ~d.paid
    ),
    "fill_of_nan": lambda d: d.select((d.rate * float("nan")).alias("v"), d.rate.cast("float")).fillna(
        {"v": 1, "rate": "2"}
    ),
    "quantiles": lambda d: d.approxQuantile("id", [0.5, 1.0], 0.0),
    "casts": lambda d: d.select(d.qty.cast("long"), d.rate.cast("string"), d.price.cast("int"), d.shop.cast("date")),
    "filter": lambda d: d.where((d.qty > 1) & (d.paid != 0)).where("price / 3 > 0.8333331").select("id"),
    "isin": lambda d: d.where(d.id.isin("1", "3") | d.qty.isin(1.5)).select("id"),
    "between": lambda d: d.where(d.qty.between(1, 2)).select("id"),
    "aggregates": lambda d: d.groupBy("shop").agg(F.sum("qty"), (F.sum("price") / F.count("*")).alias("mean")),
    "distinct": lambda d: d.agg(F.countDistinct(d.qty + 1).alias("a"), F.sum_distinct("qty").alias("b")),
    "window": lambda d: d.select((d.price / F.sum("price").over(Window.partitionBy("shop"))).alias("v")),
    "text": lambda d: d.select(F.sha2(F.concat_ws("||", *d.columns), 256).alias("v"), F.lpad("id", 3, "0").alias("w")),
    "json": lambda d: d.select(F.to_json(F.struct(*d.columns)).alias("v")),
    "struct_field": lambda d: d.select(F.struct("price").alias("s")).select((F.col("s.price") / 3).alias("v")),
    "coalesce": lambda d: d.select(F.coalesce("price", F.lit(0)).alias("a"), F.coalesce("id", F.lit("?")).alias("b")),
    "udf": lambda d: d.select((F.udf(lambda n: str(n), "string")("id") + 1).alias("v")),
    "expr": lambda d: d.selectExpr("price / 3 AS a", "qty + 1 b").withColumn("c", F.expr("a / 3") + 1),
    "join": lambda d: (
        d.alias("s")
        .join(shops(d.sparkSession).alias("h"), F.col("s.id") == F.col("h.id"))
        .select((F.col("s.price") / 3).alias("a"), (F.col("h.id") + 1).alias("b"))
    ),
    "fill": lambda d: d.fillna(0).fillna("?").drop("at"),
    "drop_nulls": lambda d: d.dropna(subset=["shop"]).dropDuplicates(["shop"]).select("shop"),
    "replace": lambda d: d.replace("a", "z").select("shop"),
    "union_by_name": lambda d: d.select("id", "shop").unionByName(d.select("price", "id"), allowMissingColumns=True),
    "union_of_types": lambda d: d.select("id").union(d.select("shop")).union(d.select("price")),
    "pivot": lambda d: d.groupBy("paid").pivot("shop").sum("price"),
    "unpivot": lambda d: d.unpivot("shop", ["id", "rate"], "k", "v"),
    "except": lambda d: d.select("shop").exceptAll(d.select("shop").where("id = 1")),
    "sorted_into_one": lambda d: [row.id for row in d.orderBy(F.desc("id")).coalesce(1).collect()],
    "sorted_then_changed": lambda d: [row.n for row in d.orderBy(F.desc("rate")).withColumn("n", d.id + 1).collect()],
    "describe": lambda d: d.select("id", "shop").describe(),
    "pandas": lambda d: d.drop("big").toPandas().astype(str).to_dict("list"),
    "shown": lambda d: d._show_string(),
    "missing_column": lambda d: d.select("nothing"),
    "ambiguous_column": lambda d: d.join(shops(d.sparkSession), "shop").select("id"),
}

for title, text in QUERIES.items():
    globals()[f"case_sql_{title}"] = lambda spark, text=text: (sales(spark), spark.sql(text))[1]
for title, make in FRAMES.items():
    globals()[f"case_frame_{title}"] = lambda spark, make=make: make(sales(spark))
