"""Rewrites the names, paths and SQL in a plan."""

from google.protobuf.message import Message
from pyspark.sql.connect import proto

from muslin_kernel.errors import Unsupported
from muslin_kernel.spark import names, references
from muslin_kernel.spark.correcting.messages import parts_of
from muslin_kernel.spark.engine import engine, relation_of
from muslin_kernel.spark.reading import file_names, sources

# Marks a relation under which nothing is left to rewrite.
REWRITTEN = "muslin"
WAY_OUT = "run the notebook on Apache Spark: set `spark` under [sidecars.kernel] in muslin.toml"


def rewrite_within(message: Message) -> None:
    if isinstance(message, proto.Relation) and message.common.source_info == REWRITTEN:
        return
    for part in parts_of(message):
        rewrite_within(part)
    if isinstance(message, proto.Expression.ExpressionString):
        if "select" in message.expression.lower():
            message.expression = references.with_paths(message.expression)
    elif isinstance(message, proto.Relation):
        if message.HasField("read"):
            replace(message, read(message.read, message.common.plan_id if message.common.HasField("plan_id") else None))
        elif engine().sail:
            file_names.rewrite(message)
        message.common.source_info = REWRITTEN


def replace(relation: proto.Relation, new: proto.Relation) -> None:
    # Columns refer to a relation by its id.
    plan_id = relation.common.plan_id
    relation.CopyFrom(new)
    relation.common.plan_id = plan_id


def read(wanted: proto.Read, plan_id: int | None = None) -> proto.Relation:
    if wanted.is_streaming:
        return stream(wanted)
    if wanted.HasField("data_source"):
        return relation_of(sources.read(wanted.data_source, plan_id))
    identifier = wanted.named_table.unparsed_identifier
    parts = names.split(identifier.partition("@")[0] if "`" not in identifier else identifier)
    found = None if "@" in identifier and "`" not in identifier else names.find(parts)
    if isinstance(found, names.Table):
        frame = sources.read_table(found, dict(wanted.named_table.options))
    else:
        frame = engine().frame(query(references.resolved(f"SELECT * FROM {identifier}")))
    return relation_of(frame.alias(parts[-1]))


def query(text: str) -> proto.Relation:
    return proto.Relation(sql=proto.SQL(query=text))


def require_apache_spark(feature: str) -> None:
    if engine().sail:
        raise Unsupported(f"{feature} does not run on Sail", WAY_OUT)


def stream(wanted: proto.Read) -> proto.Relation:
    require_apache_spark("Structured Streaming")
    source = wanted.data_source
    if wanted.HasField("named_table"):
        table = names.table(names.split(wanted.named_table.unparsed_identifier)).existing()
        source = proto.Read.DataSource(format="delta", paths=[table.url], options=wanted.named_table.options)
    source.paths[:] = map(names.url_of, source.paths)
    return proto.Relation(read=proto.Read(data_source=source, is_streaming=True))


def rewrite_sink(sink: proto.WriteStreamOperationStart) -> None:
    require_apache_spark("Structured Streaming")
    if sink.table_name:
        sink.path, sink.format = names.table(names.split(sink.table_name)).url, sink.format or "delta"
    elif sink.path:
        sink.path = names.url_of(sink.path)
    for name in [name for name in sink.options if name.lower() in ("path", "checkpointlocation")]:
        sink.options[name] = names.url_of(sink.options[name])
