"""A notebook's code, from CSV to a gold table. Muslin and Apache Spark both run this text."""

import hashlib

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F  # noqa: N812

ORDERS = "order_id long, revision int, customer_id int, ordered_at string, status string, quantity int, price double"


def refine(spark: SparkSession, files: str, tables: str) -> None:
    def stored(frame: DataFrame, name: str) -> DataFrame:
        frame.write.format("delta").mode("overwrite").save(f"{tables}/{name}")
        return spark.read.format("delta").load(f"{tables}/{name}")

    bronze = stored(spark.read.csv(f"{files}/orders.csv", schema=ORDERS, header=True), "bronze")
    customers = spark.read.csv(f"{files}/customers.csv", schema="customer_id int, region string", header=True)
    latest = F.row_number().over(Window.partitionBy("order_id").orderBy(F.desc("revision")))
    cleaned = (
        bronze.where(F.col("customer_id").isNotNull() & (F.col("quantity") > 0))
        .withColumn("status", F.lower(F.trim("status")))
        .withColumn("ordered_at", F.to_timestamp("ordered_at"))
        .withColumn("price", F.col("price").cast("decimal(10,2)"))
    )
    silver = stored(cleaned.withColumn("rank", latest).where("rank = 1").drop("rank"), "silver")
    totals = (
        silver.join(customers, "customer_id")
        .groupBy("region", "status", F.month("ordered_at").alias("month"))
        .agg(F.count("*").alias("orders"), F.sum(F.col("price") * F.col("quantity")).alias("revenue"))
    )
    gold = sorted(stored(totals, "gold").collect())
    print("GOLD", len(gold), hashlib.sha256(repr(gold).encode()).hexdigest())
