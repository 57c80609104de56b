"""Finds the expressions of a query, and what their columns are.

The tables' names have been resolved, so Sail can be asked for the columns of any FROM clause.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from pyspark.errors import ParseException
from pyspark.sql.types import DataType, StructType

from muslin_kernel.spark.correcting import unions
from muslin_kernel.spark.correcting.parsing import Parsed, Parser
from muslin_kernel.spark.correcting.terms import Term, Typing, column_type, schema_of
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.sql_text import Cursor, dotted, quoted

SET_OPERATORS = "UNION", "EXCEPT SELECT", "EXCEPT ALL", "EXCEPT DISTINCT", "EXCEPT ( SELECT", "INTERSECT", "MINUS"
ORDERINGS = "ORDER BY", "SORT BY", "CLUSTER BY", "DISTRIBUTE BY"
CLAUSES = "WHERE", "GROUP BY", "HAVING", "QUALIFY", *ORDERINGS
ENDINGS = *CLAUSES, "LIMIT", "WINDOW"
JOINS = ["JOIN", "INNER", "CROSS", "NATURAL", "LATERAL", "SEMI", "ANTI", ","]
JOINS += list(f"{side} {word}" for side in ("LEFT", "RIGHT", "FULL") for word in ("JOIN", "OUTER", "SEMI", "ANTI"))
QUERY_STARTS = "SELECT", "WITH", "VALUES", "( SELECT", "( WITH"

Lookup = Callable[[list[str]], DataType | None]


@dataclass
class Block:
    """What the expressions of one SELECT can see."""

    # The CTEs so far, corrected, each as `name AS (query)`.
    ctes: list[str]
    outer: Lookup
    # The FROM clause, without the conditions of its joins.
    source: str = ""
    aliases: dict[str, Term] = field(default_factory=dict)
    prefers_aliases: bool = False
    _columns: dict[str, StructType | None] = field(default_factory=dict)

    def type_of(self, parts: list[str]) -> DataType | None:
        alias = self.aliases.get(parts[0].lower()) if len(parts) == 1 else None
        if alias and self.prefers_aliases:
            return alias.type
        star = f"{dotted(parts[:-1])}.*" if parts[1:] else "*"
        if self.source and star not in self._columns:
            self._columns[star] = self.ask(f"SELECT {star} FROM {self.source}")
        columns = self._columns.get(star)
        if columns is not None and parts[-1].lower() in map(str.lower, columns.names):
            return column_type(columns, parts[-1])
        # Sail leaves the key of USING out of one side's columns.
        if parts[1:] and self.source and (own := self.ask(f"SELECT {dotted(parts)} FROM {self.source}")):
            return own[0].dataType
        is_unknown = self.source and star == "*" and columns is None
        return None if is_unknown else alias.type if alias else self.outer(parts)

    def subquery(self, text: str) -> tuple[str, Typing]:
        new = corrected_query(text, self.ctes, self.type_of)
        return new, lambda: schema[0].dataType if (schema := self.ask(f"SELECT * FROM ({new}\n)")) else None

    def ask(self, query: str) -> StructType | None:
        return schema_of(f"WITH {', '.join(self.ctes)} {query}" if self.ctes else query)


class Editor(Cursor):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        # Each is a start, an end and what takes their place.
        self.edits: list[tuple[int, int, str]] = []

    def edited(self, start: int, end: int, more: list[tuple[int, int, str]] | None = None) -> str:
        pieces = []
        for first, last, new in sorted([*self.edits, *(more or [])]):
            if start <= first and last <= end:
                pieces += [self.text[start:first], new]
                start = last
        return "".join(pieces) + self.text[start:end]

    def sees_any(self, *choices: str) -> bool:
        return any(map(self.sees, choices))

    def inside_brackets(self, correct: Callable[[str], str]) -> None:
        start = self.tokens[self.position].end
        self.bracketed()
        end = self.tokens[self.position - 1].start
        self.edits.append((start, end, correct(self.text[start:end])))

    def expression(self, block: Block) -> Parsed | None:
        """What this cannot read is left for Sail to run or to refuse."""
        position = self.position
        try:
            parsed = Parser(self, block).expression()
        except ParseException:
            self.position = position
            return None
        self.edits.append((parsed.start, parsed.end, parsed.term.text))
        return parsed

    def expressions(self, block: Block, *stops: str) -> None:
        while True:
            self.expression(block)
            self.until(",", *stops)
            if not self.take(","):
                return


def corrected(text: str, source: str = "", columns: Lookup = lambda _: None) -> str:
    """Takes a query or an expression. The columns of an expression are those of the FROM clause `source`."""
    if engine().sail is None:
        return text
    editor = Editor(text)
    if editor.sees_any("SELECT", "WITH", "VALUES") or (editor.sees_any(*QUERY_STARTS) and not source):
        return corrected_query(text, [], columns)
    editor.expression(Block([], columns, source))
    return editor.edited(0, len(text))


def corrected_query(text: str, ctes: list[str], outer: Lookup) -> str:
    editor, ctes = Editor(text), list(ctes)
    if editor.take("WITH"):
        while not ctes or editor.position == 1 or editor.take(","):
            start = editor.tokens[editor.position].start
            editor.until(*(f"( {word}" for word in QUERY_STARTS), "( TABLE", "( FROM")
            editor.inside_brackets(lambda inner: corrected_query(inner, ctes, outer))
            ctes.append(editor.edited(start, editor.tokens[editor.position - 1].end))
    sides: list[tuple[int, int]] = []
    while not editor.is_at_end():
        start = editor.tokens[editor.position].start
        if editor.take("SELECT"):
            sides.append((start, select(editor, Block(ctes, outer))))
        elif editor.take("VALUES"):
            editor.expressions(Block(ctes, outer), *SET_OPERATORS, *ENDINGS)
        elif editor.sees_any("( SELECT", "( WITH", "( ("):
            editor.inside_brackets(lambda inner: corrected_query(inner, ctes, outer))
            sides.append((start, editor.tokens[editor.position - 1].end))
        else:
            editor.next()
    if sides[1:]:
        unite(editor, Block(ctes, outer), sides)
    return editor.edited(0, len(text))


def unite(editor: Editor, block: Block, sides: list[tuple[int, int]]) -> None:
    texts = [editor.edited(*side) for side in sides]
    schemas = [schema for text in texts if (schema := block.ask(f"SELECT * FROM ({text}\n)"))]
    if len(schemas) == len(sides):
        targets = unions.meeting([[column.dataType for column in schema] for schema in schemas])
        for (start, end), text, schema in zip(sides, texts, schemas, strict=True):
            editor.edits = [edit for edit in editor.edits if not start <= edit[0] < end]
            editor.edits.append((start, end, unions.converted_query(text, schema, targets)))


def select(editor: Editor, block: Block) -> int:
    """Returns where it ends in the text, without an ordering, which may be that of a whole union."""
    _ = editor.take("DISTINCT") or editor.take("ALL")
    first, stops = editor.position, (*SET_OPERATORS, *ENDINGS)
    editor.until("FROM", *stops)
    while editor.tokens[editor.position - 1].key == "DISTINCT" and editor.take("FROM"):
        editor.until("FROM", *stops)
    if editor.take("FROM") and not editor.is_at_end():
        tables(editor, block, *stops)
    after, editor.position = editor.position, first
    while editor.position == first or editor.take(","):
        output(editor, block, "FROM", *stops)
        if editor.position == first:
            break
    editor.position = after
    end = editor.tokens[after - 1].end
    while clause := next(filter(editor.take, CLAUSES), None):
        block.prefers_aliases = clause in ORDERINGS
        editor.expressions(block, *stops)
        end = end if block.prefers_aliases else editor.tokens[editor.position - 1].end
    return end


def output(editor: Editor, block: Block, *stops: str) -> None:
    parsed = editor.expression(block)
    alias = Cursor(editor.until(",", *stops))
    alias.take("AS")
    if parsed and len(alias.tokens) - alias.position == 1 and alias.tokens[-1].kind != "symbol":
        block.aliases[alias.tokens[-1].text.strip("`").lower()] = parsed.term
    elif parsed and not alias.tokens and parsed.term.text != editor.text[parsed.start : parsed.end]:
        editor.edits[-1] = parsed.start, parsed.end, f"{parsed.term.text} AS {quoted(parsed.title)}"


def tables(editor: Editor, block: Block, *stops: str) -> None:
    start, conditions, places = editor.tokens[editor.position].start, [], []
    while not (editor.is_at_end() or editor.sees_any(*stops)):
        before = editor.tokens[editor.position - 1]
        if editor.take("ON"):
            places.append(editor.position)
            editor.until(*JOINS, *stops)
            conditions.append((before.end, editor.tokens[editor.position - 1].end, " ON true"))
        elif editor.sees_any("( SELECT", "( WITH", "( VALUES", "( ("):
            editor.inside_brackets(lambda inner: corrected_query(inner, block.ctes, block.outer))
        elif before.key in ("FROM", "JOIN", ",") and editor.take("VALUES"):
            editor.expressions(Block(block.ctes, block.outer), "AS", *JOINS, *stops)
        elif editor.sees("(") and before.key == "PIVOT":
            editor.inside_brackets(pivot)
        elif editor.sees("("):
            editor.bracketed()
        else:
            editor.next()
    end = editor.position
    block.source = editor.edited(start, editor.tokens[end - 1].end, conditions)
    for editor.position in places:  # noqa: B020
        editor.expression(block)
    editor.position = end


def pivot(text: str) -> str:
    """Sail wants brackets even around one column."""
    cursor = Cursor(text)
    aggregates = cursor.until("FOR")
    if not cursor.take("FOR") or cursor.sees("("):
        return text
    return f"{aggregates} FOR ({cursor.until('IN')}) {cursor.until()}"
