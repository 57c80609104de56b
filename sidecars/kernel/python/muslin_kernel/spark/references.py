"""Finds the tables and views that a piece of SQL reads, and puts what the engine knows in their place.

One pass over the tokens keeps, for each open bracket, whether it is in a FROM clause and which CTEs it has named.
"""

import re
from dataclasses import dataclass, field

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.spark import names
from muslin_kernel.spark.catalog import databases, hidden
from muslin_kernel.spark.catalog.databases import Database
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.correcting import queries
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.reading import sources
from muslin_kernel.spark.sql_text import Cursor, dotted, literal, quoted

FILE_FORMATS = ("avro", "binaryfile", "csv", "json", "orc", "parquet", "text")
# In their brackets, FROM stands between two values.
FROM_FUNCTIONS = {"EXTRACT", "OVERLAY", "SUBSTR", "SUBSTRING", "TRIM"}
QUERY_STARTS = {"SELECT", "WITH", "VALUES", "TABLE", "FROM"}
AFTER_FROM = {
    "CLUSTER",
    "DISTRIBUTE",
    "EXCEPT",
    "GROUP",
    "HAVING",
    "INTERSECT",
    "LIMIT",
    "MINUS",
    "OFFSET",
    "ORDER",
    "QUALIFY",
    "SELECT",
    "SORT",
    "UNION",
    "WHERE",
    "WINDOW",
}
NO_ALIAS = AFTER_FROM | {
    "ANTI",
    "CROSS",
    "FULL",
    "INNER",
    "JOIN",
    "LATERAL",
    "LEFT",
    "NATURAL",
    "ON",
    "PIVOT",
    "RIGHT",
    "SEMI",
    "UNPIVOT",
    "USING",
    "WHEN",
}
BEFORE_TABLE = {"", "(", ")", "ALL", "DISTINCT", "EXCEPT", "INTERSECT", "MINUS", "UNION"}
MOMENTS = {
    "VERSION AS OF": "versionAsOf",
    "SYSTEM_VERSION AS OF": "versionAsOf",
    "TIMESTAMP AS OF": "timestampAsOf",
    "SYSTEM_TIME AS OF": "timestampAsOf",
}
# Spark's own limit.
DEEPEST_VIEW = 100


@dataclass
class Scope:
    takes_tables: bool = True
    in_from: bool = False
    ctes: set[str] = field(default_factory=set)
    # The CTE whose query this is. It may be named once this has ended.
    defines: str | None = None


def resolved(text: str, source: str = "") -> str:
    """Takes a query, or an expression over the FROM clause `source`. Run the result before any further write."""
    return queries.corrected(with_paths(text), source)


def with_paths(text: str) -> str:
    result = Resolver(text, None, ()).result()
    hidden.refresh(result.encode())
    return result


def query_of(view: View, within: tuple[View, ...] = ()) -> str:
    if view in within or len(within) >= DEEPEST_VIEW:
        raise AnalysisException("[RECURSIVE_VIEW] Recursive view detected.")
    query = Resolver(view.query, databases.find(view.database), (*within, view)).result()
    return f"SELECT * FROM ({query}) AS renamed ({', '.join(map(quoted, view.columns))})" if view.columns else query


def hidden_view(frame: DataFrame) -> str:
    return hidden.view_of(relation_of(frame))


def value_of(expression: str) -> str:
    value = engine().sql(f"SELECT CAST(({resolved(expression)}) AS STRING)").collect()[0][0]
    if value is None:
        raise AnalysisException(f"[INVALID_TIME_TRAVEL_TIMESTAMP_EXPR.INPUT] {expression} is null.")
    return str(value)


class Resolver:
    def __init__(self, text: str, base: Database | None, within: tuple[View, ...]) -> None:
        self.cursor, self.base, self.within = Cursor(text), base, within
        self.scopes = [Scope()]
        # Each replaces the tokens from one position up to another.
        self.edits: dict[int, tuple[int, str]] = {}
        # The tables that have no alias: the position of the edit that one must follow, and the name as written.
        self.unaliased: list[tuple[int, list[str]]] = []
        self.read: list[list[str]] = []

    def result(self) -> str:
        while not self.cursor.is_at_end():
            self.step()
        self.give_aliases()
        text, tokens = self.cursor.text, self.cursor.tokens
        pieces, copied = [], 0
        for first, (end, replacement) in sorted(self.edits.items()):
            pieces += [text[copied : tokens[first].start], f" {replacement}"]
            copied = tokens[end - 1].end
        return "".join(pieces) + text[copied:]

    def key(self, offset: int = 0) -> str:
        position = self.cursor.position + offset
        return self.cursor.tokens[position].key if 0 <= position < len(self.cursor.tokens) else ""

    def sees_name(self) -> bool:
        return not self.cursor.is_at_end() and self.cursor.tokens[self.cursor.position].kind in ("word", "quoted")

    def step(self) -> None:
        before, scope, key = self.key(-1), self.scopes[-1], self.cursor.next().key
        if before in (".", ":") or (before == "AS" and key != "("):
            return
        if key in ("(", "["):
            self.scopes.append(Scope(takes_tables=before not in FROM_FUNCTIONS))
        elif key in (")", "]") and len(self.scopes) > 1:
            self.close()
        elif key == "WITH":
            self.cte(is_recursive=self.cursor.take("RECURSIVE"))
        elif key == "FROM":
            if scope.takes_tables and not (before == "DISTINCT" and self.key(-3) in ("IS", "NOT")):
                scope.in_from = True
                self.relation()
        elif scope.in_from and key in ("JOIN", ","):
            self.relation()
        elif (
            key == "TABLE"
            and before in BEFORE_TABLE
            and self.sees_name()
            and self.key() not in NO_ALIAS | {"FROM", "AS"}
        ):
            self.edits[self.cursor.position - 1] = self.cursor.position, "SELECT * FROM"
            self.relation()
        elif (key in AFTER_FROM and self.ends_from(key)) or (key == "LATERAL" and self.key() == "VIEW"):
            scope.in_from, scope.takes_tables = False, True
        elif key == "VALUES" and before in ("FROM", "JOIN", ","):
            # Its own commas lead to rows, which need no brackets.
            while self.key() not in NO_ALIAS | {"", ")", "AS"}:
                self.cursor.bracketed() if self.key() == "(" else self.cursor.next()
        elif key in ("CURRENT_DATABASE", "CURRENT_SCHEMA", "CURRENT_CATALOG") and self.cursor.take("( )"):
            value = databases.CATALOG if key == "CURRENT_CATALOG" else databases.current().name
            self.edits[self.cursor.position - 3] = self.cursor.position, literal(value)

    def ends_from(self, key: str) -> bool:
        """A join's condition may have a column called `group` or `offset`."""
        if key in ("CLUSTER", "DISTRIBUTE", "GROUP", "ORDER", "SORT"):
            return self.key() == "BY"
        return self.key(-2) not in ("ON", "AND", "OR", "=")

    def close(self) -> None:
        if name := self.scopes.pop().defines:
            self.scopes[-1].ctes.add(name)
            if self.cursor.take(","):
                self.cte(is_recursive=False)

    def cte(self, is_recursive: bool) -> None:
        """WITH also starts `WITH ROLLUP` and the like."""
        start = self.cursor.position
        if self.sees_name():
            name = self.cursor.identifier().lower()
            if self.key() == "(" and self.key(1) not in QUERY_STARTS:
                self.cursor.bracketed()
            self.cursor.take("AS")
            if self.cursor.take("("):
                self.scopes.append(Scope(ctes={name} if is_recursive else set(), defines=name))
                return
        self.cursor.position = start

    def relation(self) -> None:
        while self.cursor.take("("):
            self.scopes.append(Scope(in_from=self.key() not in QUERY_STARTS))
            if self.key() in QUERY_STARTS:
                return
        is_function = self.key(1) == "(" and self.key() not in ("IDENTIFIER", "TABLE_CHANGES", "TABLE_CHANGES_BY_PATH")
        if not self.sees_name() or is_function or self.key() in ("LATERAL", "VALUES"):
            return
        first = self.cursor.position
        parts = self.cursor.name()
        if self.key() == "(" and parts[0].lower().startswith("table_changes"):
            source = self.changes(by_path=parts[0].lower().endswith("path"))
        elif len(parts) == 1 and (
            hidden.NAME.fullmatch(parts[0].encode()) or any(parts[0].lower() in scope.ctes for scope in self.scopes)
        ):
            return
        else:
            source = self.source(parts, self.moment())
        if self.key() == "TABLESAMPLE":
            sample = self.cursor.next().text + f" ({self.cursor.bracketed()})"
            source += (
                f" {sample} REPEATABLE ({self.cursor.bracketed()})" if self.cursor.take("REPEATABLE") else f" {sample}"
            )
        self.edits[first] = self.cursor.position, source
        if not self.sees_name() or self.key() in NO_ALIAS:
            self.unaliased.append((first, parts))

    def moment(self) -> dict[str, str]:
        if self.cursor.take("@"):
            if found := re.fullmatch(r"V(\d+)|(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d{3})", self.key()):
                self.cursor.next()
                time = "{}-{}-{} {}:{}:{}.{}".format(*found.groups()[1:])
                return {"versionAsOf": found[1]} if found[1] else {"timestampAsOf": time}
            self.cursor.fail("a version such as v1, or a time as yyyyMMddHHmmssSSS")
        for words, option in MOMENTS.items():
            if self.cursor.take(words) or self.cursor.take(f"FOR {words}"):
                return {option: self.cursor.next().text.strip("'\"") if option == "versionAsOf" else self.time()}
        return {}

    def time(self) -> str:
        """An expression, which an alias may follow with nothing between."""
        first = self.cursor.position
        while True:
            if self.cursor.take("INTERVAL") or self.key() in ("TIMESTAMP", "DATE") and self.key(1) != "(":
                self.cursor.next()
            if self.key() != "(":
                self.cursor.next()
            if self.key() == "(":
                self.cursor.bracketed()
            if not (self.cursor.take("-") or self.cursor.take("+")):
                tokens = self.cursor.tokens
                return value_of(self.cursor.text[tokens[first].start : tokens[self.cursor.position - 1].end])

    def changes(self, by_path: bool) -> str:
        arguments = Cursor(self.cursor.bracketed())
        name, options = arguments.string(), {"readChangeFeed": "true"}
        for edge in ("starting", "ending"):
            if arguments.take(","):
                value = value_of(arguments.until(","))
                options[edge + ("Version" if value.isdigit() else "Timestamp")] = value
        arguments.end()
        table = names.at(name) if by_path else names.table(names.split(name))
        return hidden_view(sources.read_table(table.existing(), options))

    def source(self, parts: list[str], options: dict[str, str]) -> str:
        if any(names.is_path(parts, file_format) for file_format in FILE_FORMATS):
            return hidden_view(sources.read(proto.Read.DataSource(format=parts[0].lower(), paths=[parts[1]])))
        if names.is_path(parts) and "@" in parts[1].rpartition("/")[2]:
            return hidden_view(sources.read_table(names.at(parts[1]), options))
        found = names.existing(parts, self.base)
        self.read.append(parts)
        if isinstance(found, names.Table):
            return hidden_view(sources.read_table(found, options)) if options else found.sql
        if options:
            raise AnalysisException(
                f"[UNSUPPORTED_FEATURE.TIME_TRAVEL] {dotted(parts)} is a view, which has no history."
            )
        return f"({query_of(found, self.within)})"

    def give_aliases(self) -> None:
        """A column may be qualified by its table's whole name, and an alias has only one part."""
        lasts = [parts[-1].lower() for _, parts in self.unaliased]
        for first, parts in self.unaliased:
            is_shared = lasts.count(parts[-1].lower()) > 1
            uses = self.long_qualifiers(parts)
            alias = quoted(".".join(parts) if is_shared and uses else parts[-1])
            self.edits.update({start: (end, alias) for start, end in uses})
            end, source = self.edits[first]
            self.edits[first] = end, f"{source} AS {alias}"

    def long_qualifiers(self, parts: list[str]) -> list[tuple[int, int]]:
        keys = [token.key.strip("`") for token in self.cursor.tokens]
        spellings = [
            [key for part in parts[skipped:] for key in (part.upper(), ".")] for skipped in range(len(parts) - 1)
        ]
        tables = {position for first, (end, _) in self.edits.items() for position in range(first, end)}
        return [
            (start, start + len(spelling) - 1)
            for spelling in spellings
            for start in range(len(keys))
            if keys[start : start + len(spelling)] == spelling and start not in tables and keys[start - 1] != "."
        ]
