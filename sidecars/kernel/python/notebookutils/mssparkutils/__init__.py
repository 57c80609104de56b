"""The former name of `notebookutils`."""

from typing import Any

import notebookutils


def __getattr__(name: str) -> Any:
    return getattr(notebookutils, name)
