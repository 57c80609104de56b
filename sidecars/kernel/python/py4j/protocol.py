"""The exceptions of classic PySpark's bridge to Java."""

from pyspark.errors.exceptions.connect import SparkException


class Py4JError(Exception):
    pass


class Py4JNetworkError(Py4JError):
    pass


# What a job that fails while it runs raises through Spark Connect.
Py4JJavaError = SparkException
