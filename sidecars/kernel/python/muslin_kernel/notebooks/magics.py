"""What Fabric adds to IPython: its magics and its predefined names. Jobs, Livy and Jupyter all get them from here."""

import ast
import shlex
import subprocess
import sys
from functools import partial
from importlib import import_module
from typing import Any

from IPython.core.magic import no_var_expand

import mssparkutils
import notebookutils
from muslin_kernel import mounting
from muslin_kernel.errors import KernelError
from muslin_kernel.notebooks import cells, commands, evaluating, including, parameters, resources
from muslin_kernel.notebooks.displaying import display, displayHTML

NAMES = {"notebookutils": notebookutils, "mssparkutils": mssparkutils, "display": display, "displayHTML": displayHTML}


class Diverting(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        mounting.divert_literals(node)
        return node


def spark_names() -> dict[str, Any]:
    """Starts Spark."""
    from pyspark.errors import utils

    from muslin_kernel.spark.session import predefined

    # To note where each column is made, PySpark would import Jupyter and walk the stack.
    vars(utils)["_enable_debugging_cache"] = False
    return predefined()


class Magics:
    def __init__(self, shell: Any, with_spark: bool) -> None:
        self.shell, self.with_spark = shell, with_spark

    def install(self) -> None:
        self.shell.ast_transformers.append(Diverting())
        # IPython's own would hide the one that knows OneLake.
        self.shell.user_ns.pop("open", None)
        self.shell.input_transformers_cleanup.append(including.join_values)
        self.shell.system = self.system
        if "" not in sys.path:
            # A module that a cell writes can be imported, and hides no library.
            sys.path.append("")
        self.add("line", run=no_var_expand(partial(self.run)), pip=commands.pip, conda=commands.conda)
        self.add("cell", sql=self.sql, pyspark=self.pyspark, tsql=self.tsql, configure=self.configure)
        self.add("cell", html=lambda _, cell: displayHTML(cell))
        self.add("cell", **{program: partial(self.script, program) for program in ("sh", "bash")})
        lacking = {name: language for name, language in cells.LANGUAGES.items() if language in cells.LACKING}
        self.add("cell", **{name: partial(self.refuse, language) for name, language in lacking.items()})
        self.add("line", tsql=lambda line: self.tsql("", line))

    def add(self, kind: str, **functions: Any) -> None:
        self.shell.magics_manager.magics[kind].update(functions)

    def run_cell(self, text: str, label: str, language: str) -> None:
        resources.provide_for(text)
        with evaluating.labelled(text, label):
            if language == "python":
                evaluating.evaluate(self.shell, text)
            elif language == "sql":
                self.sql("", text)
            elif language == "html":
                displayHTML(text)
            else:
                self.refuse(language)

    def run(self, line: str) -> None:
        with including.entering(line) as inclusion:
            if not any(cell.holds_parameters for cell in inclusion.cells):
                parameters.inject(inclusion.values, self.shell.user_ns)
            for cell in inclusion.cells:
                # The session has begun, so Fabric passes over `%%configure` here too.
                if not cell.is_blank and cell.magic != "configure":
                    self.run_cell(cell.text, cell.label, cell.language)
                if cell.holds_parameters:
                    parameters.inject(inclusion.values, self.shell.user_ns)

    def sql(self, line: str, cell: str) -> None:
        """Each statement becomes a call on its own line, which is the one that a traceback then shows."""
        self.need_spark("%%sql")
        from muslin_kernel.spark import sql_text

        text, position = f"{line}\n{cell}", 0
        above = evaluating.lines_above(cell) - 1
        for statement in sql_text.statements(text):
            position = text.index(statement.strip(), position)
            call = f"__import__({__name__!r}, fromlist=['_']).show_result({statement!r})"
            evaluating.evaluate(self.shell, call, above + text.count("\n", 0, position))
            position += len(statement.strip())

    def pyspark(self, _line: str, cell: str) -> None:
        self.need_spark("%%pyspark")
        evaluating.evaluate(self.shell, cell)

    def need_spark(self, magic: str) -> None:
        if not self.with_spark:
            raise KernelError(f"`{magic}` needs Spark, which a Python notebook lacks", "make it a PySpark notebook")

    def tsql(self, line: str, cell: str) -> Any:
        return import_module("muslin_kernel.tsql").run_magic(line, cell, self.shell.user_ns)

    def configure(self, _line: str, _cell: str) -> None:
        raise KernelError("`%%configure` comes too late: the session has begun", "make it the session's first cell")

    def refuse(self, language: str, *_: str) -> None:
        raise cells.refusal(language)

    def system(self, command: str) -> None:
        """As in Jupyter, a command that fails does not fail its cell."""
        self.shell.user_ns["_exit_code"] = commands.system(self.shell.var_expand(command, depth=1))

    def script(self, program: str, line: str, cell: str) -> None:
        words = [word for word in shlex.split(line) if word != "--no-raise-error"]
        if words and words[0] != "-s":
            raise KernelError(
                f"`%%{program}` does not take `{words[0]}`", "it takes `-s ARGUMENTS` and `--no-raise-error`"
            )
        if (code := commands.script(program, cell, *words[1:])) and "--no-raise-error" not in line:
            raise subprocess.CalledProcessError(code, f"%%{program}")


def show_result(statement: str) -> None:
    if (frame := spark_names()["spark"].sql(statement)).columns:
        display(frame)
