"""`muslin kernel jupyter`: ipykernel, with Fabric's names and magics."""

import argparse
import sys
from pathlib import Path
from types import CodeType
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from ipykernel.zmqshell import ZMQInteractiveShell
from traitlets import Type

from muslin_kernel import history
from muslin_kernel.errors import KernelError
from muslin_kernel.jupyter import joining, masking
from muslin_kernel.notebooks import cells, configuration, displaying, magics, tracebacks
from muslin_kernel.notebooks.configuration import Configuration
from muslin_kernel.notebooks.endings import NotebookExit, SessionStopped


class Shell(ZMQInteractiveShell):
    """The session begins with the first cell that is not `%%configure`, as Fabric's does."""

    # Nobody reads a kernel's own output, so each cell says what kept it from joining the server.
    obstacle: KernelError | None = None
    is_configuring = has_begun = False

    def adopt(self, chosen: Configuration, with_spark: bool) -> None:
        self.chosen, self.fabric = chosen, magics.Magics(self, with_spark)
        self.fabric.install()
        self.fabric.add("cell", configure=self.configure)
        self.push(magics.NAMES, interactive=False)  # type: ignore[no-untyped-call]
        self.events.register("pre_run_cell", self.notice)

    def notice(self, cell: Any) -> None:
        found = cells.CELL_MAGIC.match(cell.raw_cell)
        self.is_configuring = bool(found and found[1] == "configure")

    def configure(self, line: str, cell: str) -> None:
        if self.has_begun:
            raise KernelError(
                "`%%configure` comes too late: the session has begun", "restart the kernel, and run it first"
            )
        self.chosen.update(configuration.read_magic(f"{line}\n{cell}", {}, "`%%configure`"), "`%%configure`")

    def begin(self) -> None:
        if self.obstacle:
            raise self.obstacle
        if not (self.has_begun or self.is_configuring):
            self.chosen.apply()
            self.push(magics.spark_names() if self.fabric.with_spark else {}, interactive=False)  # type: ignore[no-untyped-call]
            self.has_begun = True

    async def run_code(self, code_obj: CodeType, result: Any = None, *, async_: bool = False) -> bool:
        """Returns whether the cell ends here."""
        try:
            self.begin()
        except Exception as error:
            result.error_in_exec = error
            self.showtraceback()
            return True
        ends = await super().run_code(code_obj, result, async_=async_)  # type: ignore[no-untyped-call]
        if result and isinstance(result.error_in_exec, NotebookExit | SessionStopped):
            result.error_in_exec = None
        return bool(ends)

    def showtraceback(self, exc_tuple: Any = None, *_arguments: Any, **_options: Any) -> None:
        _, error, trace = exc_tuple or sys.exc_info()
        if isinstance(error, NotebookExit):
            print(f"ExitValue: {error.value}")
        elif isinstance(error, SessionStopped):
            self.ask_exit()  # type: ignore[no-untyped-call]
        elif error:
            trace = tracebacks.without_plumbing(trace)
            super().showtraceback((type(error), error.with_traceback(trace), trace), tb_offset=0)


class Kernel(IPythonKernel):
    shell_class = Type(Shell)


def serve(arguments: argparse.Namespace) -> None:
    # Joining changes the working directory.
    connection_file, obstacle = Path(arguments.connection_file).absolute(), None
    history.report_to(masking.note)
    try:
        joining.join(arguments.data_dir, vars(arguments)["as"], arguments.workspace)
    except KernelError as error:
        obstacle = error
    displaying.prepare_libraries()
    application: Any = IPKernelApp.instance(kernel_class=Kernel)
    application.initialize(["-f", str(connection_file), "--HistoryManager.enabled=False"])
    masking.guard(application.session)
    references = (configuration.reference({"name": name}) for name in (arguments.lakehouse, arguments.environment))
    application.shell.obstacle = obstacle
    application.shell.adopt(Configuration(next(references), next(references)), with_spark=not arguments.no_spark)
    application.start()
