"""The `spark` of a notebook."""

from functools import cache
from typing import Any, cast

from pyspark.sql.connect.session import SparkSession

from muslin_kernel.context import session
from muslin_kernel.spark.engine import connect, engine
from muslin_kernel.spark.gateway import Gateway

FABRIC_DEFAULTS = {
    "spark.sql.ansi.enabled": "false",
    "spark.sql.sources.default": "delta",
    "spark.sql.session.timeZone": "UTC",
}


@cache
def spark() -> SparkSession:
    for name, value in {**FABRIC_DEFAULTS, **session().spark_settings}.items():
        engine().spark.conf.set(name, value)
    started = connect(engine().address)
    started.client._stub = cast(Any, Gateway(started.client._stub))
    # The gateway's own replies repeat it.
    started.client._server_session_id = engine().spark.client._server_session_id
    SparkSession._set_default_and_active_session(started)
    return started


def predefined() -> dict[str, Any]:
    """The names that a PySpark notebook starts with."""
    return {"spark": spark()}
