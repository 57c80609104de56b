"""Rewrites the reads in a plan."""

from google.protobuf.message import Message
from pyspark.sql.connect import proto

from muslin_kernel.spark import names
from muslin_kernel.spark.engine import relation_of
from muslin_kernel.spark.reading import sources


def rewrite_within(message: Message) -> None:
    for field, value in message.ListFields():
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for inner in value if field.is_repeated else [value]:
                rewrite_within(inner)
    if isinstance(message, proto.Relation) and message.HasField("read"):
        rewrite_read(message)


def rewrite_read(relation: proto.Relation) -> None:
    read = relation.read
    if read.HasField("data_source"):
        frame = sources.read(read.data_source)
    elif table := names.unless_view(names.split(read.named_table.unparsed_identifier)):
        frame = sources.read_table(table.existing(), dict(read.named_table.options)).alias(table.name)
    else:
        return
    # Columns refer to the read by its id.
    plan_id = relation.common.plan_id
    relation.CopyFrom(relation_of(frame))
    relation.common.plan_id = plan_id
