"""The lakehouse job PythonFunction: calls `module:function(df, ctx)`, with rows that come and go by Flight."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import flight

from muslin_kernel import history
from muslin_kernel.context import session
from muslin_kernel.errors import Failure, KernelError
from muslin_kernel.functions import unpack
from muslin_kernel.host import FABRIC
from muslin_kernel.work import Order, Outcome

# Half of what the host takes in one message.
MESSAGE_BYTES = 2 << 20


class Frames:
    """The host's, by their tickets."""

    def __init__(self, library: str) -> None:
        host = session().host
        self.library = library
        self.client = flight.connect(
            host.url.replace("http", "grpc", 1), generic_options=[("grpc.enable_http_proxy", 0)]
        )

    @property
    def options(self) -> flight.FlightCallOptions:
        return flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {session().host.token(FABRIC)}".encode())])

    def get(self, ticket: str) -> pa.Table:
        return self.client.do_get(flight.Ticket(ticket), self.options).read_all()

    def offered(self, table: pa.Table) -> Any:
        if self.library == "pandas":
            pandas = import_module("pandas")
            # Its own default would turn whole numbers with gaps into floats, and lose the large ones' last digits.
            whole = {pa.int64(): pandas.Int64Dtype(), pa.int32(): pandas.Int32Dtype()}
            return table.to_pandas(types_mapper=whole.get)
        return import_module("polars").from_arrow(table) if self.library == "polars" else table

    def put(self, ticket: str, table: pa.Table) -> None:
        writer, _ = self.client.do_put(flight.FlightDescriptor.for_command(ticket), table.schema, self.options)
        with writer:
            for batch in table.to_batches():
                for piece in pieces(batch):
                    writer.write_batch(piece)


@dataclass(frozen=True)
class Context:
    entity: str
    environment: str
    run_id: str
    _read: Callable[[str], Any] = field(repr=False)

    def read(self, name: str) -> Any:
        """One of the tables that the function has declared."""
        return self._read(name)


def work(order: Order) -> Outcome:
    details = order.details
    folder, frames, name = unpack(details["files"]), Frames(details["frames"] or "polars"), details["function"]

    def read(table: str) -> Any:
        if table not in details["tables"]:
            raise KernelError(f"`{name}` reads `{table}`, which it has not declared", "list it in `reads`")
        return frames.offered(frames.get(details["tables"][table]))

    rows = frames.get(details["rows"])
    with history.step(name, "Function") as step:
        try:
            module, function = name.split(":")
            context = Context(**details["context"], _read=read)
            returned = getattr(import_module(module), function)(frames.offered(rows), context)
            verdict = details["verdict"]
            result = (
                rows.append_column(verdict, verdicts(returned, len(rows), name)) if verdict else table(returned, name)
            )
        except (Exception, SystemExit) as error:
            step.failure = failure(error, folder)
            return Outcome(error=step.failure)
        frames.put(details["result"], result)
    return Outcome()


def table(returned: Any, name: str) -> pa.Table:
    kind = type(returned)
    if kind.__name__ == "LazyFrame":
        return table(returned.collect(), name)
    if kind.__name__ == "DataFrame" and kind.__module__.startswith("pandas"):
        return pa.Table.from_pandas(returned, preserve_index=False)
    if kind.__name__ == "DataFrame" and kind.__module__.startswith("polars"):
        # Not as views, of which a slice is as large as the whole.
        return returned.to_arrow()
    if isinstance(returned, list):
        return pa.Table.from_pylist(returned)
    if not hasattr(returned, "__arrow_c_stream__"):
        raise KernelError(f"`{name}` returned a `{kind.__name__}`, and not rows", "return a data frame")
    return pa.table(returned)


def verdicts(returned: Any, count: int, name: str) -> pa.ChunkedArray:
    try:
        values = pa.chunked_array(returned if hasattr(returned, "__arrow_c_stream__") else [pa.array(returned)])
    except (TypeError, pa.ArrowException):
        values = None
    if values is None or len(values) != count or (count and values.type != pa.bool_()):
        raise KernelError(f"`{name}` did not return true or false for each of {count} rows", "return a boolean series")
    return values.cast(pa.bool_())


def pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if batch.nbytes <= MESSAGE_BYTES or len(batch) <= 1:
        yield batch
    else:
        yield from pieces(batch.slice(0, len(batch) // 2))
        yield from pieces(batch.slice(len(batch) // 2))


def failure(error: BaseException, folder: Path) -> Failure:
    """With the lines of the project's own files that led to it."""
    calls = [call for call in traceback.extract_tb(error.__traceback__) if Path(call.filename).is_relative_to(folder)]
    places = [f"\n  {Path(c.filename).relative_to(folder)}, line {c.lineno}, in {c.name}\n    {c.line}" for c in calls]
    plain = Failure.of(error)
    return Failure(plain.code, plain.message + "".join(places), plain.hint)
