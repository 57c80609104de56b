"""`spark.sql`: each statement goes to the handler of its first words. Only what reads goes straight to the engine."""

from collections.abc import Callable

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import expression_text, references, relations, settings, sql_text
from muslin_kernel.spark.catalog import hidden, temporary
from muslin_kernel.spark.catalog import statements as catalog
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.lake_views import statements as lake_views
from muslin_kernel.spark.maintaining import statements as maintaining
from muslin_kernel.spark.sql_text import Cursor
from muslin_kernel.spark.writing import statements as writing

QUERIES = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
OF_FUNCTIONS = (
    *(f"SHOW {kind} FUNCTIONS" for kind in ("", "ALL", "SYSTEM", "USER")),
    *(f"{verb} FUNCTION" for verb in ("DESC", "DESCRIBE", "DROP TEMPORARY")),
)
# They keep nothing beyond the session, and Sail lacks them.
ON_APACHE_SPARK = (
    "DECLARE",
    "SET VAR",
    "SET VARIABLE",
    "CREATE TEMPORARY FUNCTION",
    "CREATE OR REPLACE TEMPORARY FUNCTION",
)
VERBS = "ADD ALTER ANALYZE BEGIN CALL COMMENT CREATE DROP EXECUTE GRANT LIST LOAD MSCK REFRESH REVOKE SHOW"
EXPLAIN_MODES = ("EXTENDED", "FORMATTED", "CODEGEN", "COST")


def explain(cursor: Cursor) -> DataFrame:
    mode = next(filter(cursor.take, EXPLAIN_MODES), "")
    if not any(map(cursor.sees, QUERIES)):
        raise Unsupported("EXPLAIN takes only a query", "explain the statement's SELECT")
    return engine().sql(f"EXPLAIN {mode} {references.resolved(cursor.until())}")


# A handler gets the cursor past its first words, and returns a frame of the engine's, or None for no rows.
HANDLERS: dict[str, Callable[[Cursor], DataFrame | None]] = {
    **catalog.HANDLERS,
    **writing.HANDLERS,
    **maintaining.HANDLERS,
    **lake_views.HANDLERS,
    "EXPLAIN": explain,
}


def run(statement: proto.Relation) -> proto.Relation:
    # The frames that `spark.sql` was given by keyword.
    given = {frame.subquery_alias.alias: frame.subquery_alias.input for frame in statement.with_relations.references}
    for name, frame in given.items():
        relations.rewrite_within(frame)
        temporary.add(name, View(f"SELECT * FROM {hidden.view_of(frame)}"), is_global=False, replace=True)
    sql = statement.with_relations.root.sql if given else statement.sql
    positional = list(sql.pos_arguments)
    try:
        texts = sql_text.statements(sql.query) or Cursor(sql.query).fail("a statement")
        frames = [execute(bound(settings.substituted(text), sql, positional)) for text in texts]
    finally:
        for name in given:
            temporary.drop([name])
    return relation_of(frames[-1])


def bound(text: str, sql: proto.SQL, positional: list[proto.Expression]) -> str:
    """Puts each parameter's value in its place, as a literal."""
    if not (sql.pos_arguments or sql.named_arguments):
        return text
    tokens, pieces, copied = sql_text.tokens(text), [], 0
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        if token.key == "?":
            if not positional:
                raise AnalysisException("[UNBOUND_SQL_PARAMETER] Found a `?` for which there is no argument.")
            value, end = positional.pop(0), token.end
        elif token.key == ":" and following.text in sql.named_arguments and following.start == token.end:
            value, end = sql.named_arguments[following.text], following.end
        else:
            continue
        pieces += [text[copied : token.start], f" {expression_text.text_of(value, str)} "]
        copied = end
    return "".join(pieces) + text[copied:]


def execute(text: str) -> DataFrame:
    cursor = Cursor(text)
    if any(map(cursor.sees, OF_FUNCTIONS)):
        return engine().sql(text)
    if any(map(cursor.sees, ON_APACHE_SPARK)):
        if engine().sail:
            raise Unsupported("Sail has no SQL variables and no functions written in SQL", relations.WAY_OUT)
        return engine().sql(references.resolved(text))
    for words in sorted(HANDLERS, key=len, reverse=True):
        if cursor.take(words):
            frame = HANDLERS[words](cursor)
            return engine().spark.range(0).select() if frame is None else frame
    if any(map(cursor.sees, QUERIES)):
        return query(text)
    if any(map(cursor.sees, VERBS.split())):
        opening = " ".join(token.text for token in cursor.tokens[:3])
        raise Unsupported(f"the statement `{opening} ...` is not supported", "docs/spark.md lists those that are")
    raise ParseException(f"[PARSE_SYNTAX_ERROR] Syntax error at or near '{cursor.next().text}'.\n{text}")


def query(text: str) -> DataFrame:
    """The engine would run a write that follows a WITH or a FROM unchecked."""
    cursor = Cursor(text)
    cursor.until("INSERT INTO", "INSERT OVERWRITE", "MERGE INTO", "DELETE FROM", "UPDATE", "SELECT")
    if not cursor.is_at_end() and not cursor.sees("SELECT"):
        raise Unsupported("a write cannot follow WITH or FROM", "move the clause into the write's own query")
    return engine().frame(relations.query(references.resolved(text)))
