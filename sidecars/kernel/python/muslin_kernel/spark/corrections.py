"""Expressions that Sail computes unlike Spark, put in terms that it computes alike.

No rule needs to know a type, so each is written once and serves both SQL text and the DataFrame API.
"""

import re
from collections.abc import Callable
from typing import TypeVar

from pyspark.sql.connect import proto

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import Cursor, Token, literal, quoted, tokens

Term = TypeVar("Term", str, proto.Expression)

FUNCTIONS = {"concat_ws", "element_at", "initcap", "log", "regexp_replace", "to_date"}
# Sail fails on text that is none of these, where Spark without ANSI gives null.
STRICT_TYPES = re.compile(r"(?i)(double|float|real|decimal|dec|numeric|boolean)\b")
DATE_BEFORE_TIME = r"^\s*(\d{4}-\d\d?-\d\d?)[T ]"
# Sail starts a word after any of these, and Spark only after a space. The mark is a letter that has no case.
PUNCTUATION, MARK = r"([^\p{L}\p{N} ])", "\u01c2"
# The group is empty. It lets a replacement be corrected twice, as a MERGE's is, and stay the same.
BACKSLASH = "\\${none}"
BEFORE_CONDITION = {"", "(", "AND", "HAVING", "NOT", "ON", "OR", "WHEN", "WHERE"}
FLAG_TEST = re.compile(r" (= =|=|! =|< >|< = >) [01] (?![-+*/%.&|^:]|DIV )")
CLAUSES = {"SELECT", "FROM", "WHERE", "BY", "HAVING"}


def is_lenient() -> bool:
    return engine().spark.conf.get("spark.sql.ansi.enabled") == "false"


def rule(name: str, given: list[Term], call: Callable[..., Term], text: Callable[[str], Term]) -> Term | None:
    match name, given:
        case "concat_ws", [separator, *values]:
            # Sail writes a timestamp here in ISO's form. Of each pair one is null, and so left out.
            tests = [call("startswith", call("typeof", value), text("timestamp")) for value in values]
            pairs = [
                (call("if", test, call("string", value), call("null")), call("if", test, call("null"), value))
                for test, value in zip(tests, values, strict=True)
            ]
            return call(name, separator, *(each for pair in pairs for each in pair))
        case "to_date" | "date", [value]:
            day = call("regexp_extract", call("string", value), text(DATE_BEFORE_TIME))
            return call("coalesce", call("date", call("nullif", day, text(""))), call(name, value))
        case "initcap", [value]:
            marked = call("regexp_replace", value, text(PUNCTUATION), text("${1}" + MARK))
            return call("regexp_replace", call(name, marked), text(PUNCTUATION + MARK), text("${1}"))
        case "element_at", _ if is_lenient():
            return call("try_element_at", *given)
        case "log", [value]:
            return call("ln", value)
    return None


def replacement(java: str) -> str:
    """Sail's regular expressions read `$1x` as a group's name, and take a backslash as it is."""

    def translated(found: re.Match[str]) -> str:
        if found[2]:
            return f"${{{found[2]}}}"
        return {"$": "$$", "\\": BACKSLASH}.get(found[1], found[1]) if found[1] else found[0]

    return re.sub(rf"\$\$|{re.escape(BACKSLASH)}|\\(.)|\$(\d)", translated, java)


def expression_call(name: str, *arguments: proto.Expression) -> proto.Expression:
    if name == "null":
        return proto.Expression(expression_string=proto.Expression.ExpressionString(expression="NULL"))
    if name in ("string", "date"):
        return proto.Expression(cast=proto.Expression.Cast(expr=arguments[0], type_str=name))
    return proto.Expression(
        unresolved_function=proto.Expression.UnresolvedFunction(function_name=name, arguments=arguments)
    )


def expression_text(value: str) -> proto.Expression:
    return proto.Expression(literal=proto.Expression.Literal(string=value))


def correct(expression: proto.Expression) -> None:
    """Its parts have been corrected."""
    name, given = expression.unresolved_function.function_name.lower(), list(expression.unresolved_function.arguments)
    if expression.HasField("cast") and not expression.cast.eval_mode:
        name = expression.cast.type_str.lower() or str(expression.cast.type.WhichOneof("kind"))
        given = [expression.cast.expr]
        if STRICT_TYPES.match(name) and is_lenient():
            expression.cast.eval_mode = proto.Expression.Cast.EVAL_MODE_TRY
    if name in ("==", "=", "<=>") and given[1].literal.HasField("integer") and given[1].literal.integer in (0, 1):
        # Spark lets a boolean equal a number.
        number = proto.Expression.Cast(expr=given[0], type_str="double", eval_mode=proto.Expression.Cast.EVAL_MODE_TRY)
        given[0].CopyFrom(proto.Expression(cast=number))
    elif name == "regexp_replace" and len(given) > 2 and given[2].literal.string:
        given[2].literal.string = replacement(given[2].literal.string)
    elif not any(each.HasField("unresolved_star") for each in given) and (
        new := rule(name, given, expression_call, expression_text)
    ):
        expression.CopyFrom(new)


def sql_call(name: str, *arguments: str) -> str:
    if name in ("string", "date"):
        return f"CAST({arguments[0]} AS {name})"
    return "NULL" if name == "null" else f"{name}({', '.join(arguments)})"


def corrected(text: str) -> str:
    if engine().sail is None:
        return text
    cursor, pieces, copied, clauses = Cursor(text), [], 0, [""]
    while not cursor.is_at_end():
        before = cursor.tokens[cursor.position - 1].key if cursor.position else ""
        start, token = cursor.position, cursor.next()
        new = None
        if cursor.sees("(") and before != "." and (token.key == "CAST" or token.text.lower() in FUNCTIONS):
            new, title = corrected_call(token, cursor.bracketed())
            is_last = cursor.is_at_end() or any(map(cursor.sees, (",", "FROM", ")", "UNION")))
            if clauses[-1] == "SELECT" and before in ("SELECT", "DISTINCT", ",") and is_last:
                new += f" AS {quoted(title)}"
        elif before == "FOR" and clauses[-1] == "PIVOT" and cursor.sees("IN"):
            # Sail wants brackets even around one column.
            new = f"({token.text})"
        elif token.kind in ("word", "quoted") and before in BEFORE_CONDITION and token.key not in BEFORE_CONDITION:
            while cursor.take("."):
                cursor.next()
            following = " ".join(each.key for each in cursor.tokens[cursor.position : cursor.position + 5])
            if FLAG_TEST.match(f" {following} "):
                new = f"TRY_CAST({text[token.start : cursor.tokens[cursor.position - 1].end]} AS DOUBLE)"
        if new:
            pieces += [text[copied : cursor.tokens[start].start], new]
            copied = cursor.tokens[cursor.position - 1].end
        elif token.key == "(":
            clauses.append(before if before == "PIVOT" else "")
        elif token.key == ")" and len(clauses) > 1:
            clauses.pop()
        elif token.key in CLAUSES:
            clauses[-1] = token.key
    return "".join(pieces) + text[copied:]


def corrected_call(function: Token, inside: str) -> tuple[str, str]:
    """Also returns the name that its column would have had."""
    name, cursor, title = function.text.lower(), Cursor(corrected(inside)), f"{function.text.lower()}({inside})"
    if name == "cast":
        value = cursor.until("AS")
        cursor.expect("AS")
        kind, last = cursor.until(), tokens(value)
        is_column = all(token.kind in ("word", "quoted") or token.key == "." for token in last)
        title = last[-1].text.strip("`") if last and is_column else f"CAST({inside})"
        new = rule("date", [value], sql_call, literal) if kind.upper() == "DATE" else None
        return new or f"{'TRY_' * bool(STRICT_TYPES.match(kind) and is_lenient())}CAST({value} AS {kind})", title
    given = []
    while not cursor.is_at_end():
        given.append(cursor.until(","))
        cursor.take(",")
    if name == "regexp_replace" and len(given) > 2 and [token.kind for token in tokens(given[2])] == ["string"]:
        given[2] = literal(replacement(Cursor(given[2]).string()))
    has_star = any(each.endswith("*") for each in given)
    return (None if has_star else rule(name, given, sql_call, literal)) or sql_call(name, *given), title
