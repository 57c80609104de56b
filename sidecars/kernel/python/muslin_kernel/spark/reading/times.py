"""Dates and timestamps out of text, a column at a time. What Spark would not accept becomes null."""

import re
import zoneinfo
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from muslin_kernel.spark.files.patterns import MONTHS, Column, joined

FOURTH = "(?:0[48]|[2468][048]|[13579][26])"
# These two match only what exists.
DATE = (
    r"(?:\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
    rf"|(?:\d\d{FOURTH}|{FOURTH}00)-02-29)"
)
TIMESTAMP = DATE + r"[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
# What a cast accepts.
ANY_DATE = r"^\s*(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?)(?:[ T].*)?)?)?\s*$"
ANY_TIMESTAMP = (
    r"^\s*(?P<year>\d{4})(?:-(?P<month>\d\d?)(?:-(?P<day>\d\d?)(?:[ T](?P<hour>\d\d?)(?::(?P<minute>\d\d?)"
    r"(?::(?P<second>\d\d?)(?:\.(?P<fraction>\d*))?\s*(?P<zone>[A-Za-z+-][\w/+:-]*)?)?)?)?)?)?\s*$"
)
OFFSET = re.compile(r"Z|(?:UTC?|GMT)|(?:UTC?|GMT)?([+-])(\d\d?)(?::?(\d\d?))?(?::?00)?")
SHORT_ZONES = {"PST": "America/Los_Angeles", "CST": "America/Chicago", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo"}


def only(texts: Column, regex: str) -> Column:
    matches = pc.match_substring_regex(texts, f"^(?:{regex})$")
    return pc.if_else(matches, texts, None) if matches.false_count else texts


def with_today(texts: Column) -> Column:
    """Spark takes a time alone for one of today."""
    return pc.replace_substring_regex(texts, r"^\s*T?(\d\d?:\d)", rf"{datetime.now(UTC).date()} \1")


def parse(texts: Column, regex: str) -> tuple[Column, Column | None]:
    """The times on the clock, and the zones that they name, if any can."""
    found = pc.extract_regex(texts, regex)
    groups = {field.name: values for field, values in zip(found.type, found.flatten(), strict=True)}

    def part(name: str, default: str) -> Column:
        if name not in groups:
            return default
        return pc.utf8_lpad(pc.if_else(pc.equal(groups[name], ""), default, groups[name]), len(default), "0")

    if "short_year" in groups:
        groups["year"] = joined("20", groups["short_year"])
    if "month_name" in groups:
        index = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(groups["month_name"], 0, 3)), pa.array(MONTHS))
        groups["month"] = pc.add(index, 1).cast(pa.string())
    if "clock" in groups:
        hour = only(part("clock", "12"), "0[1-9]|1[0-2]").cast(pa.int64())
        afternoon = pc.if_else(pc.equal(pc.utf8_upper(part("half", "AM")), "PM"), 12, 0)
        groups["hour"] = pc.add(pc.if_else(pc.equal(hour, 12), 0, hour), afternoon).cast(pa.string())
    fraction = pc.utf8_slice_codeunits(joined(groups.get("fraction", ""), "0"), 0, 6)
    date = part("year", "1970"), "-", part("month", "01"), "-", part("day", "01")
    time = part("hour", "00"), ":", part("minute", "00"), ":", part("second", "00"), ".", fraction
    whole = joined(pc.if_else(found.is_valid(), "", None), *date, " ", *time)
    return only(whole, TIMESTAMP).cast(pa.timestamp("us")), groups.get("zone")


def in_zone(clock: Column, zone: str) -> Column:
    instant = pa.timestamp("us", "UTC")
    if offset := OFFSET.fullmatch(zone):
        hours, minutes = int(offset[2] or 0), int(offset[3] or 0)
        micros = (hours * 60 + minutes) * 60_000_000 * (-1 if offset[1] == "-" else 1)
        if hours <= 18 and minutes < 60:
            return pc.subtract(clock.cast(pa.int64()), micros).cast(instant)
    zone = SHORT_ZONES.get(zone, zone)
    try:
        zoneinfo.ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        return pa.nulls(len(clock), instant)
    # Java reads an hour that the clocks skipped with the offset from before the change.
    earliest, latest = (
        pc.assume_timezone(clock, zone, ambiguous="earliest", nonexistent=n) for n in ("earliest", "latest")
    )
    shift = pc.subtract(clock, pc.local_timestamp(earliest))
    return pc.if_else(pc.equal(earliest, latest), earliest, pc.add(earliest, shift)).cast(instant)


def instants(clock: Column, zones: Column | None, usual_zone: str) -> Column:
    found = in_zone(clock, usual_zone)
    for zone in filter(None, [] if zones is None else zones.unique().to_pylist()):
        found = pc.if_else(pc.equal(zones, zone), in_zone(clock, zone), found)
    return found
