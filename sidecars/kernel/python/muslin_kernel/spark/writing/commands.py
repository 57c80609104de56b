"""The writes of the DataFrame API."""

from collections.abc import Callable, Mapping, MutableMapping

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql.connect import proto

from muslin_kernel.spark import expression_text, names
from muslin_kernel.spark.catalog import hidden
from muslin_kernel.spark.engine import engine
from muslin_kernel.spark.files.formats import is_kusto
from muslin_kernel.spark.files.options import Options, setting_of
from muslin_kernel.spark.maintaining.committing import Commit
from muslin_kernel.spark.writing import creating, inserting, loading, merging, statements
from muslin_kernel.spark.writing.creating import How, Target
from muslin_kernel.spark.writing.defining import Definition
from muslin_kernel.spark.writing.inserting import Insert
from muslin_kernel.spark.writing.loading import APPEND, OVERWRITE
from muslin_kernel.spark.writing.scoping import NO_ALIAS, Scope
from muslin_kernel.spark.writing.staging import DELETED, INSERTED, UPDATED
from muslin_kernel.spark.writing.transaction import Draft, transact

Write, WriteV2, Action = proto.WriteOperation, proto.WriteOperationV2, proto.MergeAction
MODES = {Write.SAVE_MODE_APPEND: APPEND, Write.SAVE_MODE_OVERWRITE: OVERWRITE, Write.SAVE_MODE_IGNORE: "Ignore"}
ERROR = "ErrorIfExists"
CREATIONS = {
    WriteV2.MODE_CREATE: How.CREATE,
    WriteV2.MODE_REPLACE: How.REPLACE,
    WriteV2.MODE_CREATE_OR_REPLACE: How.EITHER,
}
KINDS = {
    Action.ACTION_TYPE_DELETE: DELETED,
    Action.ACTION_TYPE_INSERT: INSERTED,
    Action.ACTION_TYPE_INSERT_STAR: INSERTED,
}


def write(command: proto.Command) -> None:
    operation = command.write_operation
    mode, path = MODES.get(operation.mode, ERROR), operation.path or Options(operation.options).get("path")
    if operation.table.save_method == Write.SaveTable.TABLE_SAVE_METHOD_INSERT_INTO:
        insert_into(command, OVERWRITE if mode == OVERWRITE else APPEND)
        return
    source = operation.source or setting_of("spark.sql.sources.default")
    if operation.HasField("table"):
        creating.require_delta(source)
        save(command, Target(names.table(names.split(operation.table.table_name)), path), mode)
    elif is_kusto(source):
        from muslin_kernel.spark import kusto

        kusto.write(engine().frame(operation.input), Options(operation.options), mode == APPEND)
    elif source.lower() != "delta":
        from muslin_kernel.spark.files import writing

        operation.source = source
        writing.write(command)
    elif path:
        save(command, Target(names.at(path)), mode)
    else:
        raise IllegalArgumentException("[DELTA_PATH_NOT_SPECIFIED] 'path' is not specified.")


def insert_into(command: proto.Command, mode: str) -> None:
    operation = command.write_operation
    table = statements.target_of(names.split(operation.table.table_name))
    if engine().sail is None:
        operation.table.table_name = table.sql
        engine().spark.client.execute_command(command)
    elif operation.partitioning_columns:
        raise AnalysisException(
            "insertInto() can't be used together with partitionBy(). The table has its partitioning."
        )
    else:
        rows = engine().frame(operation.input)
        transact(table, lambda draft: inserting.insert(draft, rows, Insert(mode)), Options(operation.options))


def save(command: proto.Command, target: Target, mode: str) -> None:
    operation = command.write_operation
    is_named = operation.HasField("table")
    how = {ERROR: How.CREATE, "Ignore": How.IF_MISSING}.get(mode, How.EITHER)
    if not target.admits(how):
        return
    if engine().sail is None:
        drop_path(operation.options)
        operation.source = "delta"
        # Apache Spark does not create a table to append to when its name is a path.
        if is_named and (mode != APPEND or target.table.exists()):
            operation.table.table_name = target.table.sql
        else:
            operation.path = target.table.url
        engine().spark.client.execute_command(command)
    else:
        if operation.HasField("bucket_by") or operation.sort_column_names:
            raise AnalysisException("[DELTA_OPERATION_NOT_ALLOWED] Bucketing is not supported for Delta tables.")
        rows, options = engine().frame(operation.input), Options(operation.options)
        clustering = [names.split(name) for name in operation.clustering_columns]
        definition = Definition(list(operation.partitioning_columns), clustering, delta_options(operation.options))

        def work(draft: Draft) -> Commit | None:
            if draft.exists and how == How.CREATE:
                raise creating.already_exists(target.named) if is_named else path_exists(target.table)
            if draft.exists and how == How.IF_MISSING:
                return None
            if draft.exists and is_named and mode == APPEND:
                loading.require_partitioning(draft, definition.partitions, IllegalArgumentException)
            commit = loading.save(draft, rows, mode, definition)
            if is_named and (mode == OVERWRITE or not draft.exists):
                commit.operation = f"{(How.EITHER if mode == OVERWRITE else How.CREATE).value} AS SELECT"
            return commit

        transact(target.table, work, options)
    target.register()


def path_exists(table: names.Table) -> AnalysisException:
    return AnalysisException(
        f"[DELTA_PATH_EXISTS] Cannot write to already existent path {table.url} without OVERWRITE."
    )


def delta_options(options: Mapping[str, str]) -> dict[str, str]:
    """Those that become properties of a new table."""
    return {key: value for key, value in options.items() if key.lower().startswith("delta.")}


def drop_path(options: MutableMapping[str, str]) -> None:
    for key in [key for key in options if key.lower() == "path"]:
        del options[key]


def write_to(command: proto.Command) -> None:
    operation = command.write_operation_v2
    parts, how = names.split(operation.table_name), CREATIONS.get(operation.mode)
    location = operation.table_properties.pop("location", None) or Options(operation.options).get("path")
    target = Target(names.table(parts), location) if how else Target(statements.target_of(parts))
    creating.require_delta(operation.provider)
    if engine().sail is None:
        if target.admits(how or How.EITHER):
            drop_path(operation.options)
            operation.table_name, operation.provider = target.table.sql, "delta"
            engine().spark.client.execute_command(command)
            target.register()
        return
    rows, given = engine().frame(operation.input), dict(operation.options)
    if how:
        if not all(column.HasField("unresolved_attribute") for column in operation.partitioning_columns):
            raise AnalysisException("[DELTA_OPERATION_NOT_ALLOWED] A Delta table cannot be partitioned by expressions.")
        keys = [column.unresolved_attribute.unparsed_identifier.strip("`") for column in operation.partitioning_columns]
        clustering = [names.split(name) for name in operation.clustering_columns]
        definition = Definition(keys, clustering, delta_options(given) | dict(operation.table_properties))
        creating.create(target, how, rows, definition, Options(given))
        return
    is_dynamic = operation.mode == WriteV2.MODE_OVERWRITE_PARTITIONS
    given["partitionOverwriteMode"] = "dynamic" if is_dynamic else "static"
    if operation.mode == WriteV2.MODE_OVERWRITE:
        given["replaceWhere"] = expression_text.text_of(operation.overwrite_condition, lambda _: "").replace("``.", "")
    mode = APPEND if operation.mode == WriteV2.MODE_APPEND else OVERWRITE
    transact(target.table, lambda draft: loading.save(draft.existing(), rows, mode, Definition()), Options(given))


def merge_into(command: proto.Command) -> None:
    given = command.merge_into_table_command
    parts = names.split(given.target_table_name)
    table, source = statements.target_of(parts), given.source_table_plan
    scope = Scope("")
    alias, source_alias = scope.alias_for(parts), alias_of(source)
    scope.reads(table.sql, alias)
    scope.reads(view := hidden.view_of(source), source_alias)

    def text(expression: proto.Expression) -> str:
        return scope.expression(expression_text.text_of(expression, lambda _: source_alias))

    clauses = [
        merging.When(
            rows,
            KINDS.get(action.action_type, UPDATED),
            text(action.condition) if action.HasField("condition") else "",
            None
            if action.action_type in (Action.ACTION_TYPE_INSERT_STAR, Action.ACTION_TYPE_UPDATE_STAR)
            else [(names.split(text(each.key).strip("()")), text(each.value)) for each in action.assignments],
        )
        for rows, actions in zip(
            merging.SCOPES,
            (given.match_actions, given.not_matched_actions, given.not_matched_by_source_actions),
            strict=True,
        )
        for action in (expression.merge_action for expression in actions)
    ]
    frame, condition = engine().frame(source), text(given.merge_condition)
    statement = merging.Merge(alias, frame, source_alias, condition, clauses, given.with_schema_evolution)
    if engine().sail is None:
        # The command has no place for an alias, which a path needs.
        statements.merge_on_apache_spark(table, view, statement)
    else:
        transact(table, lambda draft: merging.merge(draft, statement))


def alias_of(relation: proto.Relation) -> str:
    """What the frame's columns may be qualified by."""
    node = getattr(relation, str(relation.WhichOneof("rel_type")))
    if relation.HasField("subquery_alias"):
        return relation.subquery_alias.alias
    return alias_of(node.input) if hasattr(node, "input") else NO_ALIAS


# By the kind of command. Its relations have been rewritten.
HANDLERS: dict[str | None, Callable[[proto.Command], None]] = {
    "merge_into_table_command": merge_into,
    "write_operation": write,
    "write_operation_v2": write_to,
}
