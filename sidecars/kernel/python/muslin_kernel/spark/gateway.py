"""Stands where the client's gRPC stub would, so it sees every plan before the engine does."""

from typing import Any

from pyspark.sql.connect import proto

from muslin_kernel.spark import relations, statements
from muslin_kernel.spark.catalog import hidden, views
from muslin_kernel.spark.writing import commands

HANDLERS = {**commands.HANDLERS, "create_dataframe_view": views.of_frame}


class Gateway:
    def __init__(self, stub: Any) -> None:
        self._stub = stub

    def __getattr__(self, method: str) -> Any:
        return getattr(self._stub, method)

    def AnalyzePlan(self, request: proto.AnalyzePlanRequest, **options: Any) -> Any:
        relations.rewrite_within(request)
        return self._stub.AnalyzePlan(request, **options)

    def ExecutePlan(self, request: proto.ExecutePlanRequest, **options: Any) -> Any:
        reply = proto.ExecutePlanResponse(session_id=request.session_id, operation_id=request.operation_id)
        reply.server_side_session_id = request.client_observed_server_side_session_id
        command = request.plan.command
        kind = command.WhichOneof("command_type")
        if kind == "sql_command":
            reply.sql_command_result.relation.CopyFrom(statements.run(command.sql_command.input))
            return iter([reply])
        relations.rewrite_within(request.plan)
        if kind == "ml_command":
            relations.require_apache_spark("pyspark.ml")
        elif kind == "write_stream_operation_start":
            relations.rewrite_sink(command.write_stream_operation_start)
        hidden.refresh(request.plan.SerializeToString())
        if handle := HANDLERS.get(kind):
            handle(command)
            return iter([reply])
        return iter(self._stub.ExecutePlan(request, **options))
