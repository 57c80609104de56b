"""Fabric's `display` and `displayHTML`."""

import os
import sys
from pathlib import Path
from typing import Any

import IPython.display

from muslin_kernel.context import session
from muslin_kernel.notebooks import tables


def display(*values: Any, summary: bool = False, **options: Any) -> None:
    """Shows a frame or a list of records as a table, and anything else as IPython does."""
    for value in values:
        if (table := tables.of(value, summary)) is None:
            IPython.display.display(value, **options)  # type: ignore[no-untyped-call]
        elif session().runs:
            # History gets no HTML, whose escapes would disguise a secret.
            rows = {"columns": table.columns, "rows": table.rows, "truncated": table.has_more}
            publish({"text/plain": table.as_text(), "application/json": rows})
        else:
            publish({"text/plain": table.as_text(), "text/html": table.as_html()})


def displayHTML(html: str) -> None:
    publish({"text/html": str(html)})


def prepare_libraries() -> None:
    # Polars would wrap a value over several lines, where a secret is not recognised.
    os.environ.setdefault("POLARS_TABLE_WIDTH", "-1")
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    # Otherwise every run would list the system's fonts anew.
    os.environ.setdefault("MPLCONFIGDIR", str(Path(sys.prefix, "matplotlib")))


def publish(bundle: dict[str, Any]) -> None:
    IPython.display.publish_display_data(bundle)  # type: ignore[no-untyped-call]
