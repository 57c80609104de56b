"""What the job's history is told: its steps with their output, and the secrets to blank there."""

import itertools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from muslin_kernel import output
from muslin_kernel.errors import Failure

Event = dict[str, Any]

# Of one step. Beyond it, only the text of a display is kept.
KEPT_DISPLAY_BYTES = 8 << 20

_numbers = itertools.count(1)
_hidden: set[str] = set()
# None in a Jupyter kernel, which keeps no history.
_send: Callable[[Event], None] | None = None


def report_to(send: Callable[[Event], None]) -> None:
    global _send
    _send = send


def report(event: Event) -> None:
    if _send:
        _send(event)


def hide(secret: str) -> None:
    _hidden.add(secret)
    report({"secret": secret})


def hidden() -> list[str]:
    return list(_hidden)


@dataclass
class Step:
    number: int = field(default_factory=lambda: next(_numbers))
    displays: list[output.Bundle] = field(default_factory=list)
    displayed_bytes: int = 0
    # An exception that leaves the step becomes this, unless it is set already or is no `Exception`.
    failure: Failure | None = None

    def print(self, lines: str) -> None:
        report({"printed": {"step": self.number, "text": lines}})

    def display(self, bundle: output.Bundle) -> None:
        self.print(output.text_of(bundle) + "\n")
        self.displayed_bytes += len(json.dumps(bundle))
        if self.displayed_bytes <= KEPT_DISPLAY_BYTES:
            self.displays.append(bundle)

    def end(self) -> None:
        """Only the first time counts."""
        failure = self.failure and asdict(self.failure)
        report({"ended": {"step": self.number, "displays": self.displays, "error": failure}})


@contextmanager
def step(name: str, kind: str) -> Iterator[Step]:
    """Goes under the step that the thread is in, and hears what the thread prints."""
    outer, new = output.listener.get(), Step()
    parent = outer.number if isinstance(outer, Step) else None
    report({"began": {"step": new.number, "parent": parent, "name": name, "kind": kind}})
    try:
        with output.listening(new):
            yield new
    except Exception as error:
        new.failure = new.failure or Failure.of(error)
        raise
    finally:
        new.end()
