"""One namespace, and the statements that run in it one after another."""

import queue
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from muslin_kernel import history, output
from muslin_kernel.errors import Failure, KernelError, Unsupported
from muslin_kernel.interrupting import raise_in
from muslin_kernel.livy import results
from muslin_kernel.notebooks.endings import NotebookExit, SessionStopped
from muslin_kernel.notebooks.interpreter import Interpreter

KINDS = {"pyspark": "python", "python": "python", "pyspark3": "python", "sql": "sql"}
LACKING = {"spark": "Scala", "sparkr": "R"}


class NotFound(KernelError):
    code = "NotFound"


class Cancelled(BaseException):
    """Is raised inside the code of a statement."""


@dataclass
class Statement:
    id: int
    code: str
    language: str
    source_id: str | None
    state: str = "waiting"
    output: dict[str, Any] | None = None
    ended: threading.Event = field(default_factory=threading.Event)

    def shown(self) -> dict[str, Any]:
        # The state is read first, because the output is written first.
        return {
            "id": self.id,
            "state": self.state,
            "code": self.code,
            "sourceId": self.source_id,
            "output": self.output,
        }


class Repl:
    def __init__(self, name: str | None, default_kind: str, most_rows: int, on_activity: Callable[[], None]) -> None:
        self.name, self.default_kind, self.most_rows, self.on_activity = name, default_kind, most_rows, on_activity
        self.statements: list[Statement] = []
        self.is_stopped = False
        self._waiting: queue.SimpleQueue[Statement | None] = queue.SimpleQueue()
        self._turn = threading.Lock()
        # The statement whose code is running, and its thread.
        self._running: tuple[Statement, int] | None = None

    @property
    def is_busy(self) -> bool:
        return any(not statement.ended.is_set() for statement in self.statements)

    def submit(self, body: dict[str, Any]) -> Statement:
        if (kind := (body["kind"] or self.default_kind).lower()) not in KINDS:
            what = f"the kind `{kind}`" + (f" is {LACKING[kind]}, which" if kind in LACKING else "")
            raise Unsupported(f"{what} is not supported", "give the statement the kind `pyspark` or `sql`")
        with self._turn:
            self.statements.append(new := Statement(len(self.statements), body["code"], KINDS[kind], body["sourceId"]))
            self._waiting.put(new)
        return new

    def statement(self, number: int) -> Statement:
        if number >= len(self.statements):
            raise NotFound(f"there is no statement {number}")
        return self.statements[number]

    def cancel(self, statement: Statement) -> None:
        with self._turn:
            if statement.state == "waiting":
                statement.state = "cancelled"
                statement.ended.set()
            elif self._running and self._running[0] is statement and statement.state == "running":
                statement.state = "cancelling"
                if (thread := self._running[1]) == threading.main_thread().ident:
                    # Only a signal also ends a sleep, or a wait for Spark.
                    signal.pthread_kill(thread, signal.SIGUSR1)
                else:
                    raise_in(thread, Cancelled)

    def close(self) -> None:
        for statement in reversed(self.statements):
            self.cancel(statement)
        self._waiting.put(None)

    def serve(self) -> None:
        """Until it is closed, or its code stops the session."""
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGUSR1, self._interrupt)
        interpreter = Interpreter(with_spark=True)
        while not self.is_stopped and (statement := self._waiting.get()):
            label = f"Statement {statement.id}" + (f" of {self.name}" if self.name else "")
            with history.step(label, "Statement") as step:
                printed = results.Printed()
                with output.listening(printed):
                    result = self._outcome(statement, interpreter, label)
                self._end(statement, result, printed.text(), step)
            statement.ended.set()
            self.on_activity()

    def _interrupt(self, *_: object) -> None:
        if self._running and self._running[0].state == "cancelling":
            raise Cancelled

    def _outcome(self, statement: Statement, interpreter: Interpreter, label: str) -> dict[str, Any] | None:
        try:
            try:
                with self._turn:
                    if statement.state == "cancelled":
                        return None
                    statement.state, self._running = "running", (statement, threading.get_ident())
                if statement.language == "sql":
                    return {"status": "ok", "data": results.of_sql(statement.code, self.most_rows)}
                interpreter.run(statement.code, label)
            finally:
                with self._turn:
                    self._running = None
                    raise_in(threading.get_ident(), None)
        except Cancelled:
            self._running = None
            return None
        except NotebookExit as ending:
            print(f"ExitValue: {ending.value}")
        except SessionStopped:
            self.is_stopped = True
        except BaseException as error:
            return results.of_error(error)
        return {"status": "ok"}

    def _end(self, statement: Statement, result: dict[str, Any] | None, text: str, step: history.Step) -> None:
        if result and result["status"] == "ok":
            result.setdefault("data", {"text/plain": text.removesuffix("\n")})
        elif result:
            step.failure = Failure(result["ename"], "".join(result["traceback"]))
        statement.output = result and {**result, "execution_count": statement.id}
        statement.state = "available" if result else "cancelled"
        if text:
            step.print(text)
        # It answers for the statement once the session has ended.
        step.displays.append({"application/json": statement.shown()})
