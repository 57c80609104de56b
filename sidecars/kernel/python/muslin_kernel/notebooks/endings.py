"""The ways in which code ends its notebook early, and well."""


class NotebookExit(Exception):
    """`notebookutils.notebook.exit`. As on Fabric, `except Exception` catches it, and then the notebook goes on."""

    def __init__(self, value: str) -> None:
        super().__init__(value)
        self.value = value


class SessionStopped(BaseException):
    """`notebookutils.session.stop`."""
