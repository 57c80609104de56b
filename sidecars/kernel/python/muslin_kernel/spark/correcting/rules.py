"""Chooses the rule for a term whose parts have been corrected."""

from muslin_kernel.spark.correcting import conversions, functions, operators
from muslin_kernel.spark.correcting.terms import Term, fixed_schema

# Each is a cast to the type of its name.
CASTS = {"bigint", "boolean", "date", "decimal", "double", "float", "int", "smallint", "string", "tinyint"}


def corrected(term: Term) -> Term:
    if term.name in ("cast", *CASTS) and len(term.given) == 1:
        target = fixed_schema(f"SELECT CAST(NULL AS {term.value or term.name})")
        return (target and conversions.corrected_cast(term.given[0], target[0].dataType)) or term
    if term.name in operators.ARITHMETIC and len(term.given) == 2:
        return operators.arithmetic(term)
    if term.name in ("between", *operators.COMPARISONS):
        return operators.comparison(term)
    if term.name == "in":
        return operators.membership(term)
    term = functions.with_converted_arguments(term)
    return term if term.has_clause else functions.corrected(term)
