"""`spark.read`."""
