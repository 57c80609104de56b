"""What the gateway passes to Apache Spark in another form than it was given."""

from pyspark.sql import functions as F


def case_merge_into_of_a_frame(spark):
    spark.sql("CREATE TABLE merged AS SELECT * FROM VALUES (1, 1.00), (2, 2.00), (3, 3.00) AS v (id, price)")
    source = spark.createDataFrame([(1, 3), (4, 7)], "id int, parts int").alias("s")
    merge = source.mergeInto("merged", F.col("merged.id") == F.col("s.id"))
    merge = merge.whenMatched().update({"price": F.col("merged.price") * 2 / F.col("s.parts")})
    merge = merge.whenNotMatched().insert({"id": F.col("s.id"), "price": F.lit(0)})
    merge.whenNotMatchedBySource(F.col("merged.id") == "2").delete().merge()
    return spark.table("merged")


def case_stream_into_a_table_refused(spark):
    spark.range(3).write.saveAsTable("events")
    writer = spark.readStream.table("events").writeStream.option("checkpointLocation", "Files/checkpoint")
    writer.trigger(availableNow=True).toTable("streamed").awaitTermination()
    return spark.table("streamed")
