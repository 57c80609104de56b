"""What the modules of `notebookutils` share."""

from notebookutils.common import exceptions

__all__ = ["exceptions"]
