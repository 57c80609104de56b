"""Corrects one step of a frame: its expressions, and what Sail gets wrong of the step itself."""

from typing import TYPE_CHECKING

from pyspark.sql.connect import proto
from pyspark.sql.types import StructType

from muslin_kernel.spark import relations
from muslin_kernel.spark.correcting import messages, unions
from muslin_kernel.spark.correcting.names import as_spelled

if TYPE_CHECKING:
    from muslin_kernel.spark.analysis import Step


def correct(step: "Step") -> None:
    def schema_of(side: proto.Relation) -> StructType:
        return step.given[side.common.plan_id].schema

    own, written = step.relation, step.written
    # `qualifiers` may have put a renaming around it.
    if step.kind != "with_columns_renamed" and own.HasField("with_columns_renamed"):
        own = own.with_columns_renamed.input
    messages.correct_within(own, step.type_of)
    match step.kind:
        case "set_op":
            unions.correct(own.set_op, schema_of(written.set_op.left_input), schema_of(written.set_op.right_input))
        case "join":
            keys = own.join.using_columns
            keys[:] = [as_spelled(key, schema_of(written.join.left).names) for key in keys]
        case "with_columns_renamed":
            columns = schema_of(written.with_columns_renamed.input).names
            # Each sees what those before it have done.
            for rename in own.with_columns_renamed.renames:
                rename.col_name = as_spelled(rename.col_name, columns)
                columns = [rename.new_col_name if name == rename.col_name else name for name in columns]
        case "repartition" if own.repartition.num_partitions == 1:
            if any(earlier.kind == "sort" for earlier in step.ancestors()):
                # Sail would drop the sort, whose rows are in one partition already.
                relations.replace(own, proto.Relation(offset=proto.Offset(input=own.repartition.input, offset=0)))
                own.common.source_info = relations.REWRITTEN
