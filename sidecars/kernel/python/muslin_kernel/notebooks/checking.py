"""The check before a notebook's first cell, which saves a run from failing after half of its writes.

It follows the code that is sure to run, through calls and `%run`. What is behind a condition or inside `try` may be
meant for Fabric alone, so it is left to fail when it runs, if it does.
"""

import ast
from collections.abc import Iterable
from contextlib import suppress

from IPython.core.inputtransformer2 import TransformerManager

from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.notebooks import cells, including
from muslin_kernel.notebooks.cells import Cell
from muslin_kernel.notebooks.evaluating import without_blank_start
from muslin_kernel.notebooks.lacks import Lack, Names, last_name

# Their bodies are Python.
WRAPPERS = {"pyspark", "time", "timeit", "capture"}
CATCHERS = {"suppress", "raises", "assertRaises"}
ENDINGS = ("notebook.exit", "session.stop")


class Ended(Exception):
    """Nothing after this runs."""


def check(code: list[Cell], uses_spark: bool) -> None:
    walk = Walk(uses_spark)
    with suppress(Ended):
        walk.cells(code)
    if walk.found:
        places = "".join(f"\n  {place}: {lack.what}" for place, lack in walk.found.items())
        ways_out = dict.fromkeys(lack.way_out for lack in walk.found.values())
        raise Unsupported(
            f"no cell of `{code[0].notebook}` was run, because not all of them can be:{places}", "; ".join(ways_out)
        )


def parse(text: str) -> ast.Module | None:
    """A cell with an error of syntax fails when its turn comes, as on Fabric."""
    with suppress(SyntaxError, ValueError):
        return ast.parse(text)
    code, transformer = without_blank_start(text), TransformerManager()  # type: ignore[no-untyped-call]
    transformer.cleanup_transforms.append(including.join_values)
    with suppress(SyntaxError, ValueError):
        return ast.parse("\n" * (text.count("\n") - code.count("\n")) + transformer.transform_cell(code))
    return None


def holds(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(inner, kinds) for inner in ast.walk(node))


def may_leave(node: ast.AST) -> bool:
    """Whether the statements after it may be passed over."""
    if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    return holds(node, ast.Return, *([] if isinstance(node, ast.For | ast.While) else [ast.Break, ast.Continue]))


class Walk:
    def __init__(self, uses_spark: bool) -> None:
        self.uses_spark, self.names = uses_spark, Names()
        self.found: dict[str, Lack] = {}
        # Each is taken out when it is first called.
        self.functions: dict[str, tuple[ast.FunctionDef, str]] = {}

    def cells(self, code: list[Cell]) -> None:
        for cell in (cell for cell in code if not cell.is_blank):
            if cell.body_language in cells.LACKING:
                refusal = cells.refusal(cell.body_language)
                self.found[cell.label] = Lack(refusal.message, refusal.hint or "")
            elif (cell.magic == "pyspark" or cell.body_language == "sql") and not self.uses_spark:
                self.found[cell.label] = Lack("a Python notebook has no Spark", "make it a PySpark notebook")
            elif cell.language == "python" and cell.magic in {None, *WRAPPERS}:
                above = cell.text.count("\n") - cell.body.count("\n")
                if tree := parse("\n" * above + cell.body):
                    # Python itself compiles deeper expressions than can be walked.
                    with suppress(RecursionError):
                        self.each(tree.body, cell.label)

    def each(self, nodes: Iterable[ast.AST], label: str) -> None:
        for node in nodes:
            self.visit(node, label)
            if may_leave(node):
                return

    def visit(self, node: ast.AST, label: str) -> None:
        self.each(self.sure_parts(node), label)
        if self.uses_spark and (lack := self.names.lack(node)):
            self.found.setdefault(f"{label}, line {getattr(node, 'end_lineno', 1)}", lack)
        self.learn(node, label)
        if isinstance(node, ast.Call):
            self.follow(node, label)

    def sure_parts(self, node: ast.AST) -> Iterable[ast.AST]:
        match node:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                return node.body
            case ast.If(test=sure) | ast.IfExp(test=sure) | ast.While(test=sure) | ast.Match(subject=sure):
                return [sure]
            case ast.BoolOp(values=[sure, *_]) | ast.Assert(test=sure):
                return [sure]
            case ast.Try(finalbody=last) | ast.TryStar(finalbody=last):
                return last
            case ast.With(items=[ast.withitem(context_expr=ast.Call(func=opened)), *_]) if (
                last_name(opened) in CATCHERS
            ):
                return []
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.Lambda():
                return []
            case ast.Assign(targets=targets, value=value):
                # The value is worked out while the names still hold what they did.
                return [value, *(target for target in targets if not isinstance(target, ast.Name))]
        return ast.iter_child_nodes(node)

    def learn(self, node: ast.AST, label: str) -> None:
        match node:
            case ast.FunctionDef(name=name):
                self.names.forget(name)
                self.functions.pop(name, None)
                if not node.decorator_list and not holds(node, ast.Yield, ast.YieldFrom):
                    self.functions[name] = node, label
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if self.names.is_rdd(value):
                self.names.rdds.add(name)
            case ast.Import(names=aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    self.names.imported[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom(module=module, names=aliases):
                self.names.imported.update({each.asname or each.name: f"{module}.{each.name}" for each in aliases})
            case ast.stmt():
                # Even a branch that was passed over may have bound them anew.
                for inner in ast.walk(node) if not isinstance(node, ast.For | ast.With | ast.ClassDef) else []:
                    if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                        self.names.forget(inner.id)
                        self.functions.pop(inner.id, None)

    def follow(self, call: ast.Call, label: str) -> None:
        match call:
            case ast.Call(func=ast.Name(id=name)) if name in self.functions:
                function, home = self.functions.pop(name)
                # Its parameters hide the notebook's variables, and its own variables end with it.
                outer, self.names.rdds = self.names.rdds, set()
                self.each(function.body, home)
                self.names.rdds = outer
            case ast.Call(
                func=ast.Attribute(attr="run_line_magic"), args=[ast.Constant("run"), ast.Constant(str(line))]
            ):
                # An earlier cell may yet create that notebook.
                with suppress(KernelError), including.entering(line) as inclusion:
                    self.cells(inclusion.cells)
            case ast.Call(func=ast.Attribute(attr="run_line_magic"), args=[ast.Constant("conda"), *_]):
                self.found[f"{label}, line {call.lineno}"] = Lack("`%conda` is not supported", "use `%pip install`")
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if f"{last_name(owner)}.{name}" in ENDINGS:
                raise Ended
