"""The writes of the DataFrame API."""

from collections.abc import Callable

from pyspark.sql.connect import proto

from muslin_kernel.spark import names
from muslin_kernel.spark.engine import engine


def write(command: proto.Command) -> None:
    operation = command.write_operation
    if operation.HasField("table"):
        operation.path = names.table(names.split(operation.table.table_name)).url
    else:
        operation.path = names.url_of(operation.path)
    operation.source = operation.source or "delta"
    engine().spark.client.execute_command(command)


# By the kind of command. Its relations have been rewritten.
HANDLERS: dict[str | None, Callable[[proto.Command], None]] = {"write_operation": write}
