"""Spark SQL as tokens. The gateway reads only a statement's outline, and hands the rest on as the user wrote it."""

import re
from dataclasses import dataclass
from typing import NoReturn

from pyspark.errors import ParseException

TOKEN = re.compile(
    r"""(?P<blank>\s+|--[^\n]*)
      | (?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | (?P<quoted>`(?:[^`]|``)*`)
      | (?P<word>\w+)
      | (?P<comment>/\*)
      | (?P<symbol>.)""",
    re.VERBOSE | re.DOTALL,
)
COMMENT_EDGE = re.compile(r"/\*|\*/")
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """What is compared with a keyword or a symbol."""
        return self.text.upper()


def tokens(text: str) -> list[Token]:
    found, position = [], 0
    while match := TOKEN.match(text, position):
        position = end_of_comment(text, position) if match.lastgroup == "comment" else match.end()
        if match.lastgroup not in ("blank", "comment"):
            found.append(Token(str(match.lastgroup), match[0], match.start()))
    return found


def end_of_comment(text: str, start: int) -> int:
    depth = 0
    for edge in COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise ParseException("[UNCLOSED_BRACKETED_COMMENT] Found an unclosed bracketed comment.")


def statements(text: str) -> list[str]:
    """Splits at semicolons, and leaves out the empty ones."""
    cursor, found = Cursor(text), []
    while not cursor.is_at_end():
        found.append(cursor.until(";"))
        cursor.take(";")
    return [statement for statement in found if statement]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def dotted(parts: list[str]) -> str:
    return ".".join(map(quoted, parts))


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class Cursor:
    """Keywords are given in capitals, several to a string: `take("IF NOT EXISTS")`."""

    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.position = text, tokens(text), 0

    def is_at_end(self) -> bool:
        return self.position >= len(self.tokens)

    def sees(self, keywords: str) -> bool:
        wanted = keywords.split()
        return [token.key for token in self.tokens[self.position : self.position + len(wanted)]] == wanted

    def take(self, keywords: str) -> bool:
        if found := self.sees(keywords):
            self.position += len(keywords.split())
        return found

    def expect(self, keywords: str) -> None:
        if not self.take(keywords):
            self.fail(keywords)

    def next(self, *kinds: str) -> Token:
        if self.is_at_end() or (kinds and self.tokens[self.position].kind not in kinds):
            self.fail("a string" if kinds == ("string",) else "a name" if kinds else "more")
        self.position += 1
        return self.tokens[self.position - 1]

    def identifier(self) -> str:
        token = self.next("word", "quoted")
        return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text

    def name(self) -> list[str]:
        if self.take("IDENTIFIER ("):
            spelled = self.string()
            while self.take("| |"):
                spelled += self.string()
            self.expect(")")
            inner = Cursor(spelled)
            parts = inner.name()
            inner.end()
            return parts
        parts = [self.identifier()]
        while self.take("."):
            parts.append(self.identifier())
        return parts

    def string(self) -> str:
        text = self.next("string").text
        if text[0] in "rR":
            return text[2:-1]
        return ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if len(m[1]) > 1 else ESCAPED.get(m[1], m[1]), text[1:-1])

    def until(self, *stops: str) -> str:
        """The text up to the first stop that is outside brackets and CASE, or up to the end."""
        first, depth, cases = self.position, 0, 0
        while not self.is_at_end() and not (depth == cases == 0 and any(map(self.sees, stops))):
            key = self.next().key
            depth += (key in ("(", "[")) - (key in (")", "]"))
            cases = max(0, cases + (key == "CASE") - (key == "END")) if depth == 0 else cases
        return self.text[self.tokens[first].start : self.tokens[self.position - 1].end] if self.position > first else ""

    def bracketed(self) -> str:
        self.expect("(")
        inside = self.until(")")
        self.expect(")")
        return inside

    def end(self) -> None:
        if not self.is_at_end():
            self.fail("the end")

    def fail(self, wanted: str) -> NoReturn:
        where = "end of input" if self.is_at_end() else f"'{self.tokens[self.position].text}'"
        raise ParseException(f"[PARSE_SYNTAX_ERROR] Syntax error at or near {where}: expected {wanted}.\n{self.text}")
