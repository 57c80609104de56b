"""Functions whose arguments Spark converts, and those that Sail gets wrong."""

import re

from pyspark.sql import types as t

from muslin_kernel.spark.correcting.conversions import (
    DATE,
    DOUBLE,
    MOMENTS,
    NESTED,
    STRING,
    TIMESTAMP,
    converted,
    is_lenient,
    unified,
)
from muslin_kernel.spark.correcting.spelling import spelled
from muslin_kernel.spark.correcting.terms import Term, call, cast, constant

ALL = slice(None)
FIRST, FIRST_TWO = slice(1), slice(2)
# The type that these arguments are converted to, by function.
WANTED: dict[str, tuple[t.DataType, slice]] = {
    name: (target, positions)
    for target, positions, names in [
        (STRING, ALL, "btrim concat concat_ws contains endswith ilike instr like ltrim replace rlike rtrim startswith"),
        (STRING, ALL, "translate trim"),
        (STRING, FIRST, "initcap left length lower lpad regexp_extract regexp_replace reverse right rpad split substr"),
        (STRING, FIRST, "substring substring_index upper"),
        (DATE, FIRST, "add_months date_add date_sub day dayofmonth dayofweek dayofyear last_day month next_day"),
        (DATE, FIRST, "quarter trunc weekday weekofyear year"),
        (DATE, FIRST_TWO, "date_diff datediff"),
        (TIMESTAMP, FIRST, "date_format hour minute second"),
        (
            DOUBLE,
            FIRST,
            "abs avg ceil floor mean median negative round sqrt stddev stddev_pop stddev_samp sum variance",
        ),
    ]
    for name in names.split()
}
UNIFYING = {"array", "coalesce", "greatest", "least"}
# Sail starts a word after any of these, and Spark only after a space. The mark is a letter that has no case.
PUNCTUATION, MARK = r"([^\p{L}\p{N} ])", "\u01c2"
# Spark hashes a decimal of so many digits as its unscaled number.
LONG_DIGITS = 18


def with_converted_arguments(term: Term) -> Term:
    if term.name in UNIFYING:
        return term.having(unified(term.given))
    if term.name not in WANTED:
        return term
    (target, positions), given = WANTED[term.name], list(term.given)
    sources = (t.NumericType, t.BooleanType, *MOMENTS) if target == STRING else t.StringType
    given[positions] = [
        converted(part, target) if isinstance(part.type, sources) else part for part in given[positions]
    ]
    return term.having(given)


def corrected(term: Term) -> Term:
    match term.name, term.given:
        case "when" | "if", [_, _, *_]:
            return with_unified_results(term)
        case "nvl" | "ifnull", [_, _]:
            return call("coalesce", *unified(term.given))
        case "nvl2", [tested, present, absent]:
            return call("when", call("isnotnull", tested), *unified([present, absent]))
        case "to_date", [value] if value.type == STRING:
            return converted(value, DATE)
        case "weekday", [day]:
            return call("%", call("+", call("dayofweek", day), 5), 7)
        case "datediff" | "date_diff", [_, _]:
            return cast(term, "int")
        case "date_trunc", [unit, moment] if moment.type in (DATE, STRING):
            return term.having([unit, cast(moment, TIMESTAMP)])
        case "make_date", [year, month, day] if is_lenient():
            parts = call("lpad", cast(year, STRING), 4, "0"), "-", cast(month, STRING), "-", cast(day, STRING)
            return cast(call("concat", *parts), DATE)
        case "isnan", [_]:
            return call("coalesce", term, cast(constant(0), "boolean"))
        case "log", [value]:
            return call("ln", value)
        case "element_at", _ if is_lenient():
            return call("try_element_at", *term.given)
        case "hash" | "xxhash64", _:
            return term.having([hashable(part) for part in term.given])
        case "to_json", [value] if isinstance(value.type, NESTED):
            return spelled(value, "json")
        case "from_json", [text, *others]:
            return call("when", call("not", call("==", call("trim", text), "")), term) if others else term
        case "percentile_approx" | "approx_percentile", [value, share, *_] if isinstance(share.type, t.NumericType):
            # Sail interpolates, where Spark gives one of the values.
            rank = cast(call("greatest", call("ceil", call("*", share, call("count", value))), 1), "int")
            return call("try_element_at", call("sort_array", call("collect_list", value)), rank)
    return corrected_text(term)


def corrected_text(term: Term) -> Term:
    match term.name, term.given:
        case "initcap", [value]:
            marked = call("regexp_replace", value, PUNCTUATION, "${1}" + MARK)
            return call("regexp_replace", call("initcap", marked), PUNCTUATION + MARK, "${1}")
        case "regexp_replace", [value, pattern, Term(value=str(java), given=[]), *others] if re.search(r"[$\\]", java):
            return term.having([value, pattern, constant(replacement(java)), *others])
        case "split", [value, Term(value=""), *limit] if all(each.value == -1 for each in limit):
            return call("regexp_extract_all", value, r"(?s)(.|^$)", 1)
        case "substring" | "substr", [value, Term(value=int(start)) as position, count] if start < 0:
            # The places before the text's start count too.
            lacking = call("least", 0, call("+", call("length", value), start))
            return term.having([value, position, call("greatest", 0, call("+", count, lacking))])
    return term


def with_unified_results(term: Term) -> Term:
    """Conditions and results take turns, and a last result may stand alone."""
    given = list(term.given)
    places = [*range(1, len(given), 2), *[len(given) - 1] * (len(given) % 2)]
    for place, result in zip(places, unified([given[place] for place in places]), strict=True):
        given[place] = result
    return term.having(given)


def hashable(value: Term) -> Term:
    if not isinstance(value.type, t.DecimalType) or value.type.precision > LONG_DIGITS:
        return value
    return cast(call("*", value, cast(constant(10**value.type.scale), "decimal(19,0)")), "bigint")


def replacement(java: str) -> str:
    """Sail's regular expressions read `$1x` as a group's name, and take a backslash as it is."""
    return re.sub(r"\\(.)|\$(\d)", lambda found: f"${{{found[2]}}}" if found[2] else found[1].replace("$", "$$"), java)
