"""Where Fabric defined its exceptions before `common`."""

from notebookutils.handlers import notebookHandler

__all__ = ["notebookHandler"]
