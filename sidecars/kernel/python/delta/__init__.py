"""Stands in for delta-spark, whose Python calls into a JVM."""

from delta.pip_utils import configure_spark_with_delta_pip
from delta.tables import DeltaTable

# The release whose API this has.
__version__ = "4.0.0"

__all__ = ["DeltaTable", "__version__", "configure_spark_with_delta_pip"]
