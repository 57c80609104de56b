"""Arithmetic and comparison."""

import re

from pyspark.sql import types as t

from muslin_kernel.spark.correcting import conversions
from muslin_kernel.spark.correcting.conversions import DOUBLE, MOMENTS, MOST_DIGITS, STRING, converted, is_lenient
from muslin_kernel.spark.correcting.terms import Term, cast, try_cast

ARITHMETIC = {"+", "-", "*", "/", "%"}
EQUALITIES = {"=", "==", "<=>", "!=", "<>"}
COMPARISONS = EQUALITIES | {"<", "<=", ">", ">="}
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Spark keeps this many decimal places, whatever else it must give up.
LEAST_SCALE = 6
# Sail's quotient has this many places more than its dividend, and drops the rest.
ADDED_SCALE = 4
# A precision with which Sail counts in 256 bits.
WIDE = 76


def arithmetic(term: Term) -> Term:
    types = [part.type for part in term.given]
    if STRING in types and all(isinstance(each, t.NumericType | t.StringType) for each in types) and is_lenient():
        return term.having([converted(part, DOUBLE) if part.type == STRING else part for part in term.given])
    left, right = map(digits_of, term.given)
    if not (left and right and any(isinstance(each, t.DecimalType) for each in types)):
        return term
    precision, scale = unbounded(term.name, left, right)
    needed = precision
    if precision > MOST_DIGITS:
        precision, scale = MOST_DIGITS, max(MOST_DIGITS - (precision - scale), min(scale, LEAST_SCALE))
    # One place more than the result has, from which to round.
    places = max(left.scale, scale + 1 - ADDED_SCALE) if term.name == "/" else left.scale
    whole = left.precision - left.scale
    if term.name == "/":
        needed = whole + places + ADDED_SCALE + right.scale
    first, second = (WIDE, WIDE) if needed > MOST_DIGITS else (whole + places, right.precision)
    exact = [
        cast(term.given[0], f"decimal({first},{places})"),
        cast(term.given[1], f"decimal({second},{right.scale})"),
    ]
    return (try_cast if is_lenient() else cast)(term.having(exact), t.DecimalType(precision, scale))


def digits_of(operand: Term) -> t.DecimalType | None:
    if isinstance(operand.value, int):
        return t.DecimalType(len(str(abs(operand.value))))
    return conversions.as_decimal(operand.type)


def unbounded(operator: str, left: t.DecimalType, right: t.DecimalType) -> tuple[int, int]:
    """The precision and the scale of the result."""
    wholes, scale = (left.precision - left.scale, right.precision - right.scale), max(left.scale, right.scale)
    if operator == "*":
        return left.precision + right.precision + 1, left.scale + right.scale
    if operator == "/":
        scale = max(LEAST_SCALE, left.scale + right.precision + 1)
        return wholes[0] + right.scale + scale, scale
    return (min(wholes) if operator == "%" else max(wholes) + 1) + scale, scale


def comparison(term: Term) -> Term:
    """BETWEEN is one too, with a third value."""
    value, *others = term.given
    pairs = [comparable(value, other, term.name in EQUALITIES) for other in others]
    return term.having([pairs[0][0], *(other for _, other in pairs)])


def comparable(left: Term, right: Term, is_equality: bool) -> tuple[Term, Term]:
    def towards(value: Term, other: Term) -> Term:
        if value.type == t.BooleanType() and isinstance(other.type, t.NumericType) and is_equality:
            return cast(value, "int") if is_lenient() else value
        if value.type != STRING or not isinstance(other.type, (t.NumericType, t.BooleanType, *MOMENTS)):
            return value
        if isinstance(other.type, MOMENTS) and ISO_DAY.fullmatch(str(value.value)):
            return value
        return converted(value, DOUBLE if isinstance(other.type, t.DecimalType) else other.type)

    return towards(left, right), towards(right, left)


def membership(term: Term) -> Term:
    """A list may be long, and one constant of each kind tells enough."""
    samples = {
        type(part.value) if isinstance(part.value, int) or part.text[:1] == "'" else part: part for part in term.given
    }
    types = [part.type for part in samples.values()]
    is_mixed = STRING in types and any(isinstance(each, t.NumericType) for each in types)
    return term.having([converted(part, STRING) for part in term.given]) if is_mixed and is_lenient() else term
