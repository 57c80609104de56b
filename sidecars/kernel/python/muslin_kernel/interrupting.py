"""Stops the code that another thread is running."""

import ctypes


def raise_in(thread: int, kind: type[BaseException] | None) -> None:
    """When the thread next runs Python. `None` withdraws one that is still to be raised."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), kind and ctypes.py_object(kind))
