"""Apache Spark as the engine: one session on a Connect server that outlives the run, and may serve other hosts too."""

import re
from urllib.parse import quote, urlsplit

import grpc
from pyspark.errors.exceptions.connect import SparkConnectException
from pyspark.sql.connect.session import SparkSession

from muslin_kernel import history
from muslin_kernel.context import session
from muslin_kernel.errors import KernelError
from muslin_kernel.host import STORAGE

SECONDS_TO_CONNECT = 5
TOKEN_VARIABLE = "SPARK_CONNECT_AUTHENTICATE_TOKEN"
SET_UP = "docs/apache-spark.md says how to set the cluster up"
LOG_CACHE = "spark.databricks.delta.delta.log.cacheSize"
CHECKPOINTING = "org.apache.spark.sql.execution.streaming.checkpointing"
ABFS = "org.apache.hadoop.fs.azurebfs.AzureBlobFileSystem"
# Later versions pass over the RETAIN of a VACUUM.
AS_FABRICS_DELTA = {"spark.databricks.delta.vacuum.retentionWindowIgnore.enabled": "false"}


def address() -> str:
    """Without a session's id."""
    written = session().host.settings.spark
    found = re.fullmatch(r"(sc://[^/;@\s]+)/?((?:;use_ssl=(?:true|false))?)", written)
    if not found:
        raise KernelError(
            "`spark` under [sidecars.kernel] in muslin.toml must be `sc://HOST:PORT`, or `sc://HOST:PORT/;use_ssl=true`",
            f"a token belongs in the variable {TOKEN_VARIABLE}",
        )
    token = session().package_variables.get(TOKEN_VARIABLE)
    if token:
        history.hide(token)
    return f"{found[1]}/{found[2]}" + (f";token={quote(token, safe='')}" if token else "")


def onelake_settings() -> dict[str, str]:
    host = session().host
    seen_at = urlsplit(host.settings.spark_reaches_muslin_at or host.url)
    if seen_at.scheme not in ("http", "https") or not re.fullmatch(r"[\w.-]+:\d+", seen_at.netloc + seen_at.path):
        raise KernelError(
            "`spark_reaches_muslin_at` under [sidecars.kernel] in muslin.toml must be `http://HOST:PORT` "
            "or `https://HOST:PORT`"
        )
    return {
        # This class leaves TLS to the setting, whatever the scheme of a path.
        "fs.abfss.impl": ABFS,
        # A stream's checkpoints would go through another class, which insists on TLS.
        "spark.sql.streaming.checkpointFileManagerClass": f"{CHECKPOINTING}.FileSystemBasedCheckpointFileManager",
        "fs.azure.always.use.https": str(seen_at.scheme == "https").lower(),
        "fs.azure.abfs.endpoint": seen_at.netloc,
        "fs.azure.account.hns.enabled": "true",
        "fs.azure.account.auth.type": "Custom",
        "fs.azure.account.oauth.provider.type": "muslin.SessionToken",
        # Spark hides the value of a setting that has `token` in its name.
        "fs.azure.muslin.token": host.token(STORAGE),
        # A cached file system would keep the address and the token of the first session.
        "fs.abfs.impl.disable.cache": "true",
        "fs.abfss.impl.disable.cache": "true",
        # Each file system would start a timer's thread for this.
        "fs.azure.enable.autothrottling": "false",
        # The other library keeps connections for each file system, and works only with TLS.
        "fs.azure.networking.library": "JDK_HTTP_URL_CONNECTION",
        "fs.azure.ssl.channel.mode": "Default_JSSE",
        # By default, a host that has gone is tried for half an hour.
        "fs.azure.io.retry.max.retries": "2",
        "fs.azure.io.retry.min.backoff.interval": "100",
        "fs.azure.io.retry.backoff.interval": "100",
    }


def prepare(spark: SparkSession) -> None:
    """Checks the cluster, and only then gives it a token."""
    where = session().host.settings.spark
    try:
        grpc.channel_ready_future(spark.client._channel).result(SECONDS_TO_CONNECT)
        extensions, cache_size = spark.client.get_config_with_defaults(("spark.sql.extensions", ""), (LOG_CACHE, None))
    except grpc.FutureTimeoutError:
        raise KernelError(f"no Spark Connect server answers at {where}", SET_UP) from None
    except SparkConnectException as error:
        raise KernelError(f"Apache Spark at {where} refuses a session: {error}", SET_UP) from None
    if "DeltaSparkSessionExtension" not in (extensions or ""):
        raise KernelError(f"Apache Spark at {where} lacks Delta's extension", SET_UP)
    if cache_size != "0":
        # The cache knows a table by its path, which is the same on every host that has the workspace.
        raise KernelError(f"Apache Spark at {where} could confuse tables, unless it starts with {LOG_CACHE}=0", SET_UP)
    spark.conf._set_all({**AS_FABRICS_DELTA, **onelake_settings()}, silent=False)
