"""Lets each piece of a statement stand alone, with the statement's WITH clause and the names of its tables."""

from dataclasses import dataclass, field

from muslin_kernel.spark import references
from muslin_kernel.spark.sql_text import Cursor, dotted, quoted, tokens

NO_ALIAS = "muslin_source"


@dataclass
class Scope:
    ctes: str
    # A column may be qualified by its table's whole name, and an alias has only one part.
    aliases: dict[tuple[str, ...], str] = field(default_factory=dict)
    # What its expressions can see, as the parts of a FROM clause.
    tables: list[str] = field(default_factory=list)

    def reads(self, source: str, alias: str) -> None:
        self.tables.append(f"{source} AS {quoted(alias)}")

    def alias_for(self, parts: list[str]) -> str:
        """The alias of a table that was given none."""
        is_taken = parts[-1].lower() in map(str.lower, self.aliases.values())
        alias = NO_ALIAS if is_taken else parts[-1].rstrip("/").rpartition("/")[2]
        self.aliases[tuple(part.upper() for part in parts)] = alias
        return alias

    def query(self, text: str) -> str:
        return references.resolved(self.with_ctes(text))

    def with_ctes(self, query: str) -> str:
        return f"{self.ctes} SELECT * FROM ({query}\n)" if self.ctes else query

    def source(self, text: str) -> tuple[str, str]:
        """What follows USING, as a query and its alias."""
        cursor = Cursor(text)
        parts = [] if cursor.sees("(") else cursor.name()
        if parts and cursor.is_at_end():
            return self.query(f"SELECT * FROM {dotted(parts)}"), self.alias_for(parts)
        alias = NO_ALIAS
        while not cursor.is_at_end():
            if cursor.sees("("):
                cursor.bracketed()
            elif cursor.tokens[cursor.position].kind in ("word", "quoted"):
                alias = cursor.identifier()
            else:
                cursor.next()
        return self.query(f"SELECT * FROM {text}"), alias

    def expression(self, text: str) -> str:
        for parts, alias in self.aliases.items():
            for skipped in range(len(parts) - 1):
                text = requalified(text, parts[skipped:], alias)
        cursor, pieces, copied = Cursor(text), [], 0
        while not cursor.is_at_end():
            if cursor.sees("( SELECT") or cursor.sees("( WITH"):
                pieces += [
                    text[copied : cursor.tokens[cursor.position].start],
                    f"({self.with_ctes(cursor.bracketed())})",
                ]
                copied = cursor.tokens[cursor.position - 1].end
            else:
                cursor.next()
        return references.resolved("".join(pieces) + text[copied:], " CROSS JOIN ".join(self.tables))


def requalified(text: str, parts: tuple[str, ...], alias: str) -> str:
    found, spelling = tokens(text), [key for part in parts for key in (part, ".")]
    keys = ["", *(token.key.strip("`") for token in found)]
    for start in reversed(range(len(found))):
        if keys[start + 1 : start + 1 + len(spelling)] == spelling and keys[start] not in (".", "FROM", "JOIN"):
            text = text[: found[start].start] + quoted(alias) + text[found[start + len(spelling) - 2].end :]
    return text
