"""A server's clock, and the faults that it injects."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from muslin.commands import MuslinError
from muslin.connection import Connection


def instant(time: datetime | str) -> str:
    """A time with no zone is in UTC."""
    parsed = datetime.fromisoformat(time) if isinstance(time, str) else time
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).isoformat()


@dataclass
class Clock:
    connection: Connection

    @property
    def now(self) -> datetime:
        return datetime.fromisoformat(self.connection.call("GET", "/_muslin/clock")["now"])

    def freeze(self, at: datetime | str | None = None) -> None:
        self.connection.call("POST", "/_muslin/clock", {"frozen": True, "now": at and instant(at)})

    def resume(self, at: datetime | str | None = None) -> None:
        self.connection.call("POST", "/_muslin/clock", {"frozen": False, "now": at and instant(at)})

    def advance(self, *, days: float = 0, hours: float = 0, minutes: float = 0, seconds: float = 0) -> None:
        """Returns once the waits and the schedules on the way have had their effects."""
        span = timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
        if not self.connection.call("POST", "/_muslin/clock", {"advanceSeconds": span.total_seconds()})["settled"]:
            raise MuslinError("the clock has advanced, but a job was still at work after a minute")


@dataclass
class Faults:
    """In a path, `*` stands for any text. A fault with no `times` lasts until `clear`."""

    connection: Connection

    def add(
        self,
        path: str,
        *,
        status: int | None = None,
        method: str | None = None,
        times: int | None = None,
        code: str | None = None,
        retry_after: int | None = None,
        delay_ms: int | None = None,
    ) -> None:
        fault = {"path": path, "status": status, "method": method, "times": times, "code": code}
        self.connection.call("POST", "/_muslin/faults", {**fault, "retryAfter": retry_after, "delayMs": delay_ms})

    def throttle(self, path: str, *, times: int | None = 1, retry_after: int = 1) -> None:
        self.add(path, status=429, times=times, retry_after=retry_after)

    def deny(self, path: str, *, times: int | None = None) -> None:
        self.add(path, status=403, times=times)

    def hits(self, path: str) -> int:
        """How many requests the faults that were added with this path have met."""
        return sum(fault["hits"] for fault in self.connection.call("GET", "/_muslin/faults") if fault["path"] == path)

    def clear(self) -> None:
        self.connection.call("DELETE", "/_muslin/faults")
