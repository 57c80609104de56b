"""Runs Microsoft Fabric Git folders in tests. pytest finds the fixtures of `muslin.plugin` by itself."""

from muslin.commands import MuslinError, binary
from muslin.controls import Clock, Faults
from muslin.server import Server
from muslin.workspace import Activity, Run, Workspace

__all__ = ["Activity", "Clock", "Faults", "MuslinError", "Run", "Server", "Workspace", "binary"]
