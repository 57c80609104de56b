"""An expression, whichever way it was written, with its type."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain

from pyspark.errors import PySparkException
from pyspark.sql.connect import proto
from pyspark.sql.types import DataType, StructType

from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.expression_text import call_text
from muslin_kernel.spark.maintaining.ddl import type_text
from muslin_kernel.spark.sql_text import literal

# The names of what is no function or operator. A constant is known by its text alone, as `*` and an interval are.
CONSTANT, OTHER = "<constant>", "<other>"
HOLE = "\0"

Typing = Callable[[], DataType | None]


@dataclass(eq=False)
class Term:
    # In lower case, as the DataFrame API has it.
    name: str
    given: list["Term"]
    # The SQL before, between and after `given`.
    pieces: list[str]
    # A constant's text or whole number, or the type that a cast names.
    value: str | int | None = None
    # For a type that does not follow from those of `given`.
    typing: Typing | None = None
    message: proto.Expression | None = None
    # Whether OVER or FILTER follows it, so that it must stay one call.
    has_clause: bool = False
    is_distinct: bool = False
    # Made at once, since a long chain of operators is deeper than Python's stack.
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = self.around([part.text for part in self.given])

    def around(self, texts: list[str]) -> str:
        return "".join(chain.from_iterable(zip(self.pieces, [*texts, ""], strict=True)))

    def having(self, given: list["Term"]) -> "Term":
        """The same operation on other values."""
        return self if given == self.given else replace(self, given=given, message=None)

    @cached_property
    def type(self) -> DataType | None:
        if self.typing or self.name == OTHER:
            return self.typing() if self.typing else None
        texts = []
        for part in self.given:
            if part.name != CONSTANT and part.type is None:
                return None
            texts.append(part.text if part.name == CONSTANT or not part.type else null_of(part.type))
        # Some functions need a window, and every aggregate takes one.
        schema = fixed_schema(f"SELECT {self.around(texts)}{' OVER (ORDER BY 1)' * self.has_clause}")
        return schema[0].dataType if schema else None


def null_of(data_type: DataType) -> str:
    return f"CAST(NULL AS {type_text(data_type)})"


def of_text(text: str) -> proto.Expression:
    return proto.Expression(expression_string=proto.Expression.ExpressionString(expression=text))


def schema_of(query: str) -> StructType | None:
    """A query that Sail cannot analyse will fail again when it is run, and be reported then."""
    try:
        return engine().frame(proto.Relation(sql=proto.SQL(query=query)))._schema
    except PySparkException:
        return None


# For a query that reads nothing.
fixed_schema = lru_cache(4096)(schema_of)


def constant(value: str | int) -> Term:
    return Term(CONSTANT, [], [literal(value) if isinstance(value, str) else str(value)], value)


def call(name: str, *given: Term | str | int) -> Term:
    parts = [part if isinstance(part, Term) else constant(part) for part in given]
    return Term(name, parts, call_text(name, [HOLE] * len(parts)).split(HOLE))


def cast(value: Term, target: DataType | str, function: str = "cast") -> Term:
    name = target if isinstance(target, str) else type_text(target)
    return Term(function, [value], [f"{function.upper()}(", f" AS {name})"], name)


def try_cast(value: Term, target: DataType | str) -> Term:
    return cast(value, target, "try_cast")


def column_type(schema: StructType | None, name: str) -> DataType | None:
    """None if no column has the name, or if several have and their types differ."""
    found = [column.dataType for column in schema or [] if column.name.lower() == name.lower()]
    return found[0] if found and all(other == found[0] for other in found) else None
