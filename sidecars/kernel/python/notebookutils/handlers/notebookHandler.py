"""The former home of two exceptions."""

from notebookutils.common.exceptions import NotebookExit, RunMultipleFailedException

__all__ = ["NotebookExit", "RunMultipleFailedException"]
