"""Failures that the kernel words itself."""

from dataclasses import dataclass


class KernelError(Exception):
    """Says what happened to what. The hint says what to do next."""

    code = "KernelError"

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.hint = message, hint

    def __str__(self) -> str:
        return f"{self.message}\n\nhint: {self.hint}" if self.hint else self.message


class Unsupported(KernelError):
    """Fabric would do this, and Muslin refuses to pretend."""

    code = "Unsupported"


class HostError(KernelError):
    """The host refused a request."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


@dataclass(frozen=True)
class Failure:
    """How a step or a job ended badly, as its history keeps it."""

    code: str
    message: str
    hint: str | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, KernelError):
            return cls(error.code, error.message, error.hint)
        return cls(type(error).__name__, f"{type(error).__name__}: {error}")
