"""IPython, without a terminal or a browser: what it shows goes to the thread's listener, and its errors are raised."""

import atexit
import base64
import io
import json
import sys
import threading
import time
from typing import Any

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import CapturedIO
from traitlets.config import Config

from muslin_kernel import output
from muslin_kernel.context import session
from muslin_kernel.notebooks import evaluating
from muslin_kernel.notebooks.displaying import display, prepare_libraries

LARGEST_FORM = 2 << 20
# Their own text cuts long values short.
FRAMES = [
    ("pandas.core.frame", "DataFrame"),
    ("pandas.core.series", "Series"),
    ("polars.dataframe.frame", "DataFrame"),
    ("polars.series.series", "Series"),
]

_turn = threading.Lock()


class Publisher(DisplayPublisher):
    def publish(self, data: output.Bundle, *_: Any, **_options: Any) -> None:
        bundle = {kind: storable(form) for kind, form in data.items()}
        if (captured := output.captured.get().get("display")) is not None:
            captured.append({"data": bundle, "metadata": {}})
        elif listener := output.listener.get():
            output.end_line()
            listener.display(bundle)
        else:
            print(output.text_of(bundle))

    def clear_output(self, wait: bool = False) -> None:
        """A log keeps everything."""


def storable(form: object) -> Any:
    """Strict JSON of a bounded size. What is too large is dropped whole, since a cut could halve a secret."""
    form = base64.b64encode(form).decode() if isinstance(form, bytes) else form
    encoded = json.dumps(form, default=str, ensure_ascii=False).encode(errors="replace")
    if len(encoded) > LARGEST_FORM:
        return f"({len(encoded) >> 20} MB, too large to keep)"
    return json.loads(encoded, parse_constant=str)


class Shell(InteractiveShell):
    def init_sys_modules(self) -> None:
        """Pickle looks for a cell's classes in `__main__`. Only the first shell can be that."""
        if not InteractiveShell.initialized():
            sys.modules["__main__"] = self.user_module

    def init_virtualenv(self) -> None:
        """The kernel chooses its own packages."""

    def enable_gui(self, gui: object = None) -> None:
        """There are no windows."""

    def showtraceback(self, *_: Any, **_options: Any) -> None:
        """Some magics report an error in this way and go on, which would hide it from the job."""
        if error := sys.exception():
            raise error

    def capture(self, line: str, cell: str) -> None:
        """IPython's own would take what other threads print too."""
        words = line.split()
        targets: dict[str, Any] = {"stdout": io.StringIO(), "stderr": io.StringIO(), "display": []}
        targets = {name: target for name, target in targets.items() if f"--no-{name}" not in words}
        token = output.captured.set({**output.captured.get(), **targets})
        try:
            evaluating.evaluate(self, cell)
        finally:
            output.captured.reset(token)
        for name in (word for word in words if not word.startswith("-")):
            self.user_ns[name] = CapturedIO(*map(targets.get, ["stdout", "stderr", "display"]))

    def time(self, _line: str, cell: str) -> None:
        """IPython's own would lose the cell's name and lines."""
        began, processor = time.perf_counter(), time.process_time()
        evaluating.evaluate(self, cell)
        print(
            f"CPU times: total: {time.process_time() - processor:.3f} s\nWall time: {time.perf_counter() - began:.3f} s"
        )


def create() -> Any:
    config = Config({"HistoryManager": {"enabled": False}})
    options = {
        "config": config,
        "ipython_dir": str(session().scratch),
        "display_pub_class": Publisher,
        "colors": "nocolor",
    }
    with _turn:
        # `IPython.display` and matplotlib know only the first one.
        shell: Any = (Shell if InteractiveShell.initialized() else Shell.instance)(**options)
    atexit.unregister(shell.atexit_operations)
    # It would add and remove builtins under the feet of other threads.
    shell.builtin_trap.auto_builtins = {}
    shell.magics_manager.magics["cell"].update(capture=shell.capture, time=shell.time)
    # Figures are always inline, and importing matplotlib can wait until one is drawn.
    shell.magics_manager.magics["line"]["matplotlib"] = lambda _: None
    prepare_libraries()
    for module, name in FRAMES:
        shell.display_formatter.ipython_display_formatter.for_type_by_name(module, name, display)
    return shell
