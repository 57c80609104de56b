"""Reads one expression of SQL text, and corrects it from the inside out. What no rule changes stays as written."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from pyspark.sql.types import DataType

from muslin_kernel.spark.correcting import rules
from muslin_kernel.spark.correcting.terms import CONSTANT, OTHER, Term, Typing, call
from muslin_kernel.spark.sql_text import Cursor

# From the loosest. NOT and the predicates, such as IN, stand between AND and the comparisons.
LEVELS = [["OR"], ["AND"], [], [], ["< = >", "= =", "! =", "< >", "< =", "> =", "=", "<", ">"]]
LEVELS += [["|"], ["^"], ["&"], ["+", "-", "| |"], ["*", "/", "%", "DIV"]]
NEGATION, PREDICATE = 2, 3
BINDING = {operator: level for level, operators in enumerate(LEVELS) for operator in operators}
LONGEST_FIRST = sorted(BINDING, key=len, reverse=True)
PATTERNS = "LIKE", "ILIKE", "RLIKE", "REGEXP"
NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?(bd|[lsydf])?(?!\w)", re.IGNORECASE)
UNIT = r"(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO)?SECOND)S?\b"
AMOUNT = re.compile(rf"\s*[+-]?\s*([\d.]+|'[^']*')\s*{UNIT}(\s+TO\s+{UNIT})?", re.IGNORECASE)
KEYWORD_VALUES = {"NULL", "TRUE", "FALSE", "CURRENT_DATE", "CURRENT_TIMESTAMP", "*"}
# Their first argument is a unit.
WITH_UNITS = {"extract", "timestampadd", "timestampdiff"}
# They stand before or between a function's arguments.
SEPARATORS = {",", "ALL", "BOTH", "DISTINCT", "FOR", "FROM", "IN", "LEADING", "PLACING", "TRAILING", "AS"}


class Names(Protocol):
    def type_of(self, parts: list[str]) -> DataType | None: ...

    def subquery(self, text: str) -> tuple[str, Typing]: ...


@dataclass(frozen=True)
class Parsed:
    term: Term
    # Where it was in the text.
    start: int
    end: int
    # What Spark would call its column.
    title: str


class Parser:
    def __init__(self, cursor: Cursor, names: Names) -> None:
        self.cursor, self.names = cursor, names
        # The parameters of the lambdas that it is in, which hide columns.
        self.bound: list[str] = []

    def expression(self, level: int = 0) -> Parsed:
        start = self.here()
        if level <= NEGATION and self.cursor.take("NOT"):
            left = self.made("not", start, [self.expression(NEGATION)])
        else:
            left = self.operand()
        while True:
            operator = next(filter(self.cursor.sees, LONGEST_FIRST), None)
            if operator and BINDING[operator] >= level:
                self.cursor.take(operator)
                name, right = operator.replace(" ", "").lower(), self.expression(BINDING[operator] + 1)
                title = (
                    f"concat({left.title}, {right.title})"
                    if name == "||"
                    else f"({left.title} {name.upper()} {right.title})"
                )
                left = self.made("concat" if name == "||" else name, start, [left, right], title)
            elif not operator and level <= PREDICATE and (tested := self.predicate(left)):
                left = tested
            else:
                return left

    def predicate(self, value: Parsed) -> Parsed | None:
        cursor, position = self.cursor, self.cursor.position
        if cursor.take("IS"):
            cursor.take("NOT")
            if cursor.take("DISTINCT FROM"):
                return self.made("<=>", value.start, [value, self.expression(PREDICATE + 1)])
            cursor.next()
            return self.made("is", value.start, [value])
        cursor.take("NOT")
        if cursor.take("BETWEEN"):
            low = self.expression(PREDICATE + 1)
            cursor.expect("AND")
            return self.made("between", value.start, [value, low, self.expression(PREDICATE + 1)])
        if cursor.sees("IN ( SELECT") or cursor.sees("IN ( WITH"):
            cursor.next()
            return self.made(OTHER, value.start, [value, self.operand()])
        if cursor.take("IN ("):
            return self.made("in", value.start, [value, *self.arguments()])
        if any(map(cursor.take, PATTERNS)):
            pattern = self.expression(PREDICATE + 1)
            if cursor.take("ESCAPE"):
                cursor.next()
            return self.made("like", value.start, [value, pattern])
        cursor.position = position
        return None

    def operand(self) -> Parsed:
        found = self.primary()
        while True:
            if self.cursor.take("["):
                index = self.expression()
                self.cursor.expect("]")
                found = self.made("[]", found.start, [found, index], f"{found.title}[{index.title}]")
            elif self.cursor.take("."):
                found = self.made("[]", found.start, [found], f"{found.title}.{self.cursor.next().text}")
            elif self.cursor.take(": :"):
                self.cursor.next()
                found = self.made("::", found.start, [found], found.title)
            else:
                return found

    def primary(self) -> Parsed:
        cursor, start = self.cursor, self.here()
        if number := NUMBER.match(cursor.text, start):
            self.skip_to(number.end())
            return self.made(CONSTANT, start, [], value=int(number[0]) if number[0].isdecimal() else None)
        if self.sees_string():
            text = ""
            while self.sees_string():
                text += cursor.string()
            return self.made(CONSTANT, start, [], text, text)
        if any(map(cursor.sees, ("( SELECT", "( WITH"))):
            text, typing = self.names.subquery(cursor.bracketed())
            return Parsed(Term(OTHER, [], [f"({text})"], typing=typing), start, self.last(), "scalarsubquery()")
        if lambda_ := self.lambda_function():
            return lambda_
        if cursor.take("("):
            inner = self.arguments()
            return (
                replace(inner[0], term=self.bracketed(inner[0]), start=start, end=self.last())
                if len(inner) == 1
                else self.made(OTHER, start, inner)
            )
        if cursor.take("CASE"):
            return self.case(start)
        token = cursor.next()
        if token.key in ("-", "+", "~", "!"):
            inner = [self.operand()]
            if token.key == "-" and isinstance(count := inner[0].term.value, int):
                return self.made(CONSTANT, start, [], value=-count)
            return self.made(
                "negative" if token.key == "-" else token.key, start, inner, f"({token.key} {inner[0].title})"
            )
        if token.kind == "word" and cursor.take("("):
            return self.function(token.text.lower(), start)
        if token.key == "INTERVAL" and self.interval():
            return self.made(CONSTANT, start, [])
        if token.key in KEYWORD_VALUES or (token.kind == "word" and self.sees_string() and cursor.next()):
            return self.made(CONSTANT, start, [])
        cursor.position -= 1
        return self.column(start)

    def bracketed(self, inner: Parsed) -> Term:
        term = inner.term
        return replace(
            term, pieces=["(" * (n == 0) + piece + ")" * (n == len(term.given)) for n, piece in enumerate(term.pieces)]
        )

    def column(self, start: int) -> Parsed:
        parts = [self.cursor.identifier()]
        while not self.cursor.sees(". *") and self.cursor.take("."):
            parts.append(self.cursor.identifier())
        if self.cursor.take(". *") or parts[0].lower() in self.bound:
            return self.made(OTHER, start, [])
        return self.made(OTHER, start, [], parts[-1], typing=lambda: self.names.type_of(parts))

    def interval(self) -> bool:
        """Reads amounts with their units, or one text that has both."""
        cursor, first = self.cursor, self.cursor.position
        while found := AMOUNT.match(cursor.text, cursor.tokens[cursor.position - 1].end):
            self.skip_to(found.end())
        return cursor.position > first or (self.sees_string() and bool(cursor.next()))

    def skip_to(self, end: int) -> None:
        while not self.cursor.is_at_end() and self.here() < end:
            self.cursor.next()

    def lambda_function(self) -> Parsed | None:
        cursor, first, start = self.cursor, self.cursor.position, self.here()
        is_listed, names = cursor.take("("), [cursor.next().text.lower()]
        while is_listed and cursor.take(","):
            names.append(cursor.next().text.lower())
        if not cursor.take(") - >" if is_listed else "- >"):
            cursor.position = first
            return None
        self.bound += names
        body = self.expression()
        del self.bound[-len(names) :]
        return self.made(OTHER, start, [body])

    def case(self, start: int) -> Parsed:
        cursor, given = self.cursor, []
        subject = None if cursor.sees("WHEN") else self.expression()
        while any(map(cursor.take, ("WHEN", "THEN", "ELSE"))):
            given.append(self.expression())
        cursor.expect("END")
        if subject is None:
            return self.made("when", start, given)
        terms = [part.term for part in given]
        terms[:-1:2] = [rules.corrected(call("==", subject.term, each)) for each in terms[:-1:2]]
        return Parsed(rules.corrected(call("when", *terms)), start, self.last(), cursor.text[start : self.last()])

    def function(self, name: str, start: int) -> Parsed:
        cursor = self.cursor
        if name in ("cast", "try_cast"):
            value = self.expression()
            cursor.expect("AS")
            target = cursor.until(")")
            cursor.expect(")")
            is_column = value.term.name == OTHER and not value.term.given
            return self.made(name, start, [value], value.title if is_column else None, target)
        if name == "exists" and cursor.sees("SELECT"):
            cursor.position -= 1
            return self.made(OTHER, start, [self.operand()])
        if name in WITH_UNITS:
            cursor.next()
        given = self.arguments()
        title, end = f"{name}({', '.join(part.title for part in given)})", cursor.position
        while any(cursor.take(clause) for clause in ("IGNORE NULLS", "RESPECT NULLS")):
            pass
        while any(cursor.sees(f"{word} (") and cursor.take(word) for word in ("WITHIN GROUP", "FILTER", "OVER")):
            cursor.bracketed()
        if cursor.take("OVER"):
            cursor.identifier()
        if cursor.position == end:
            return self.made(name, start, given, title)
        after, cursor.position = cursor.position, end
        called = self.made(name, start, given, has_clause=True)
        cursor.position = after
        return self.made(OTHER, start, [called], typing=lambda: called.term.type)

    def arguments(self) -> list[Parsed]:
        """Up to and with the closing bracket."""
        found = []
        while not self.cursor.take(")"):
            key = self.cursor.next().key
            if key == "AS" or key in ("IGNORE", "RESPECT") and self.cursor.sees("NULLS"):
                self.cursor.next()
            elif key not in SEPARATORS:
                self.cursor.position -= 1
                found.append(self.expression())
        return found

    def made(
        self,
        name: str,
        start: int,
        given: list[Parsed],
        title: str | None = None,
        value: str | int | None = None,
        typing: Callable[[], DataType | None] | None = None,
        has_clause: bool = False,
    ) -> Parsed:
        """Of the text from `start` to the last token that was read."""
        text, end = self.cursor.text, self.last()
        edges = [start, *(edge for part in given for edge in (part.start, part.end)), end]
        pieces = [text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)]
        term = Term(name, [part.term for part in given], pieces, value, typing, has_clause=has_clause)
        return Parsed(rules.corrected(term), start, end, text[start:end] if title is None else title)

    def sees_string(self) -> bool:
        return not self.cursor.is_at_end() and self.cursor.tokens[self.cursor.position].kind == "string"

    def here(self) -> int:
        return (
            self.cursor.fail("a value") if self.cursor.is_at_end() else self.cursor.tokens[self.cursor.position].start
        )

    def last(self) -> int:
        return self.cursor.tokens[self.cursor.position - 1].end
