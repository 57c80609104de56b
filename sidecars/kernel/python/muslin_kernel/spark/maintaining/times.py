"""Which version of a table a moment means."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta

from pyspark.errors import AnalysisException

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.maintaining.log import Log
from muslin_kernel.spark.sql_text import literal

EPOCH = datetime.fromtimestamp(0, UTC)


def moment(milliseconds: int) -> datetime:
    return EPOCH + timedelta(milliseconds=milliseconds)


def parse(text: str) -> int:
    """In milliseconds. The engine reads it, in the session's time zone."""
    (row,) = engine().sql(f"SELECT unix_millis(try_cast({literal(text.strip())} AS TIMESTAMP))").collect()
    if row[0] is None:
        raise AnalysisException(
            f"[DELTA_TIMESTAMP_INVALID] The provided timestamp ({text}) cannot be converted to a valid timestamp."
        )
    return int(row[0])


def last_version_by(log: Log, time: int) -> int | None:
    count = bisect_right(log.versions, time, key=log.time_of)
    return log.versions[count - 1] if count else None


def version_at(log: Log, text: str, may_be_later: bool = False) -> int:
    time = parse(text)
    version = last_version_by(log, time)
    if version is None or version < log.earliest:
        raise AnalysisException(
            f"[DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION] The provided timestamp ({text}) is before the earliest "
            f"version available to this table ({moment(log.time_of(log.earliest))})."
        )
    if version == log.latest and time > log.time_of(version) and not may_be_later:
        raise too_late(log, text)
    return version


def too_late(log: Log, text: str) -> AnalysisException:
    return AnalysisException(
        f"[DELTA_TIMESTAMP_GREATER_THAN_COMMIT] The provided timestamp ({text}) is after the latest version "
        f"available to this table ({moment(log.time_of(log.latest))})."
    )
