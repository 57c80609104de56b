"""The table `[sidecars.kernel]` of `muslin.toml`."""

from dataclasses import dataclass, field, fields
from typing import Any

import psutil

from muslin_kernel.errors import KernelError

WANTED: dict[Any, str] = {int: "a positive whole number", str: "text", bool: "true or false"}


def most_memory_mb() -> int:
    return int(psutil.virtual_memory().total * 0.8) >> 20


@dataclass(frozen=True)
class Settings:
    # Fabric stops a Notebook activity after twelve hours, unless told otherwise.
    time_limit_seconds: int = 12 * 3600
    memory_limit_mb: int = field(default_factory=most_memory_mb)
    # The `sc://` address of Apache Spark. Without one, each run has a Sail of its own.
    spark: str = ""
    # Where Apache Spark finds OneLake, if it is on other machines.
    spark_reaches_muslin_at: str = ""
    # Whether `/lakehouse/default` is a real mount, where the system allows one.
    mount_namespace: bool = True

    @classmethod
    def read(cls, table: dict[str, Any]) -> "Settings":
        types = {setting.name: setting.type for setting in fields(cls)}
        for name, value in table.items():
            where = f"`{name}` under [sidecars.kernel] in muslin.toml"
            if name not in types:
                raise KernelError(f"{where} is no setting", f"the settings are {', '.join(types)}")
            if type(value) is not types[name] or (type(value) is int and value <= 0):
                raise KernelError(f"{where} must be {WANTED[types[name]]}")
        return cls(**table)
