"""Making views, of frames and of SQL."""

from pyspark.errors import AnalysisException
from pyspark.sql.connect import proto

from muslin_kernel.spark import names, references
from muslin_kernel.spark.catalog import databases, hidden, metastore, temporary
from muslin_kernel.spark.catalog.metastore import View
from muslin_kernel.spark.correcting import queries
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.reading import sources
from muslin_kernel.spark.sql_text import Cursor, dotted


def of_frame(command: proto.Command) -> None:
    wanted = command.create_dataframe_view
    view = View(f"SELECT * FROM {hidden.view_of(wanted.input)}")
    temporary.add(single(names.split(wanted.name)), view, wanted.is_global, wanted.replace)


def single(parts: list[str]) -> str:
    if len(parts) > 1:
        raise AnalysisException(
            f"[TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS] A temporary view's name has one part: {dotted(parts)}."
        )
    return parts[0]


def create_temporary(cursor: Cursor, is_global: bool, replace: bool) -> None:
    name = single(cursor.name())
    is_of_files = cursor.sees("USING")
    view = of_files(cursor) if is_of_files else definition(cursor)
    check(view, [temporary.GLOBAL, name] if is_global else [name])
    temporary.add(name, view, is_global, replace)


def create(cursor: Cursor, replace: bool) -> None:
    may_exist, parts = cursor.take("IF NOT EXISTS"), cursor.name()
    view, old = definition(cursor), names.lookup(parts)
    if isinstance(old, View) or old.exists():
        if may_exist:
            return
        if not (replace and isinstance(old, View)):
            raise AnalysisException(
                f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot create table or view {dotted(parts)} because it already exists."
            )
    save(parts, view)


def alter(cursor: Cursor) -> None:
    parts = cursor.name()
    if not isinstance(old := names.existing(parts), View):
        raise AnalysisException(f"[EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE] {dotted(parts)} is a table, and not a view.")
    if cursor.take("RENAME TO"):
        new = cursor.name()
        cursor.end()
        rename(parts, new, old)
    elif temporary.find(parts):
        check(view := definition(cursor), parts)
        temporary.add(parts[-1], view, is_global=len(parts) > 1, replace=True)
    else:
        save(parts, definition(cursor))


def rename(parts: list[str], new: list[str], view: View) -> None:
    if temporary.find(parts):
        temporary.add(new[-1], view, is_global=len(parts) > 1, replace=False)
        temporary.drop(parts)
        return
    new = new if len(new) > 1 else [*parts[:-1], *new]
    if names.find(new):
        raise AnalysisException(
            f"[TABLE_OR_VIEW_ALREADY_EXISTS] Cannot rename to {dotted(new)} because it already exists."
        )
    metastore.save(names.database_of(new), new[-1], view)
    metastore.remove(names.database_of(parts), parts[-1])


def save(parts: list[str], view: View) -> None:
    if any(temporary.find(name) for name in check(view, parts)):
        raise AnalysisException(
            f"[INVALID_TEMP_OBJ_REFERENCE] The view {dotted(parts)} is permanent, so it cannot read a temporary one."
        )
    metastore.save(names.database_of(parts), parts[-1], view)


def check(view: View, parts: list[str]) -> list[list[str]]:
    """Returns the names that it reads."""
    old = names.find(parts)
    resolver = references.Resolver(view.query, None, (old,) if isinstance(old, View) else ())
    columns = engine().sql(queries.corrected(resolver.result())).columns
    if view.columns and len(view.columns) != len(columns):
        raise AnalysisException(
            f"[CREATE_VIEW_COLUMN_ARITY_MISMATCH] {dotted(parts)} names {len(view.columns)} columns, "
            f"and its query has {len(columns)}."
        )
    return resolver.read


def definition(cursor: Cursor) -> View:
    columns, comment = [], None
    if cursor.sees("("):
        listed = Cursor(cursor.bracketed())
        while not listed.is_at_end():
            columns.append(listed.identifier())
            listed.until(",")
            listed.take(",")
    while not cursor.take("AS"):
        if cursor.take("COMMENT"):
            comment = cursor.string()
        else:
            cursor.expect("TBLPROPERTIES")
            cursor.bracketed()
    return View(cursor.until(), columns, databases.current().parts if databases.has_current() else [], comment)


def of_files(cursor: Cursor) -> View:
    cursor.expect("USING")
    source = proto.Read.DataSource(format=".".join(cursor.name()))
    options = Cursor(cursor.bracketed() if cursor.take("OPTIONS") else "")
    cursor.end()
    while not options.is_at_end():
        name = options.string() if options.tokens[options.position].kind == "string" else ".".join(options.name())
        options.take("=")
        value = references.value_of(options.until(","))
        if name.lower() == "path":
            source.paths.append(value)
        else:
            source.options[name] = value
        options.take(",")
    return View(f"SELECT * FROM {references.hidden_view(sources.read(source))}")
