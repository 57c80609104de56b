"""Sail's errors under Spark's exception types and error classes, which notebooks catch and search for."""

import re

from pyspark.errors import PySparkException
from pyspark.errors.exceptions.connect import AnalysisException, ParseException, SparkNoSuchElementException

IDENTIFIER = re.compile(r'Identifier\("((?:[^"\\]|\\.)*)"\)')
ERROR_CLASS = re.compile(r"\[([A-Z_.]+)\]")
UNRESOLVED = (
    "[UNRESOLVED_COLUMN.WITH_SUGGESTION] A column or function parameter with name {name} cannot be resolved.{among}"
)
# What Sail says, and what Spark would. `name` is the first group.
WORDINGS: list[tuple[str, type[PySparkException], str]] = [
    (r"attribute (ObjectName.*) is missing from the schema", AnalysisException, UNRESOLVED),
    (r"\[UNRESOLVED_COLUMN\] Cannot find column (.*)", AnalysisException, UNRESOLVED),
    (
        r"right column not found: (.*)",
        AnalysisException,
        "[UNRESOLVED_COLUMN_AMONG_FIELD_NAMES] Cannot resolve column name {name}.",
    ),
    (r"ambiguous attribute: (.*)", AnalysisException, "[AMBIGUOUS_REFERENCE] Reference {name} is ambiguous."),
    (r"cannot resolve wildcard: (.*)", AnalysisException, "[CANNOT_RESOLVE_STAR_EXPAND] Cannot resolve {name}.*"),
    (
        r"unknown (?:table )?function: (.*)",
        AnalysisException,
        "[UNRESOLVED_ROUTINE] Cannot resolve function {name}. If Spark has it, Sail lacks it.",
    ),
    (r"(UNION queries have different number of columns.*)", AnalysisException, "[NUM_COLUMNS_MISMATCH] {said}"),
    (r"(explode should only be called.*)", AnalysisException, "[DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE] {said}"),
    (r"invalid argument: (found .* expected .*)", ParseException, "[PARSE_SYNTAX_ERROR] Syntax error: {said}"),
    (
        r"configuration not found: (.*)",
        SparkNoSuchElementException,
        "[SQL_CONF_NOT_FOUND] The SQL config {name} cannot be found.",
    ),
]


def as_spark(error: Exception, columns: list[str] | None = None) -> Exception:
    """`columns` are those that the failed step could have used."""
    if not isinstance(error, PySparkException):
        return error
    for pattern, kind, wording in WORDINGS:
        if found := re.search(pattern, str(error)):
            name = ".".join(f"`{part}`" for part in IDENTIFIER.findall(found[1]) or [found[1]])
            among = (
                f" Did you mean one of the following? [{', '.join(f'`{each}`' for each in columns)}]."
                if columns
                else ""
            )
            error = kind(wording.format(name=name, said=found[1], among=among))
            break
    if not error._errorClass and (found := ERROR_CLASS.match(str(error))):
        error._errorClass = found[1]
        # Some kinds of error put their class before their text, and those from the engine do not.
        if str(error).count(found[0]) > found.string.count(found[0]):
            error._message = found.string.removeprefix(found[0]).lstrip()
    return error
