"""The exceptions that notebooks catch by name."""

from muslin_kernel.notebooks.calling import NotebookExecutionException
from muslin_kernel.notebooks.dag import RunMultipleFailedException
from muslin_kernel.notebooks.endings import NotebookExit

__all__ = ["NotebookExecutionException", "NotebookExit", "RunMultipleFailedException"]
