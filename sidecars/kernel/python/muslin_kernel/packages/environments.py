"""The libraries and Spark settings of an Environment item."""

import re
import sys
import tarfile
from pathlib import Path
from urllib.parse import quote

from muslin_kernel.context import session
from muslin_kernel.errors import KernelError, Unsupported
from muslin_kernel.host import STORAGE, Item
from muslin_kernel.packages import building, layers
from muslin_kernel.packages.wishes import Wishes

RUNTIME = "1.3"
# A channel, a name, versions and a build.
CONDA = re.compile(
    r"(?:\S+::)?(?P<name>[\w.-]+)\s*(?P<operator>[=<>!~]*)\s*(?P<version>(?:[\w.*]|,[=<>!]+)*)(?:[= ][\w*]+)?"
)
# Where conda's name is not the Python index's.
RENAMED = {
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "opencv": "opencv-python-headless",
    "py-xgboost": "xgboost",
    "pytables": "tables",
    "python-duckdb": "duckdb",
    "python-graphviz": "graphviz",
    "pytorch": "torch",
}


def enter(environment: Item) -> None:
    """None of the user's code has run."""
    content = environment.properties
    if content["runtime"] not in (None, RUNTIME):
        message = f"`{environment.name}` asks for runtime {content['runtime']}, and the kernel follows {RUNTIME}"
        print(f"warning: {message}", file=sys.stderr)
    session().spark_settings.update(content["conf"])
    try:
        install(environment)
    except KernelError as error:
        error.message = f"the environment `{environment.name}`: {error.message}"
        raise


def install(environment: Item) -> None:
    folder, wishes = session().scratch / "environment", Wishes()
    (folder / "modules").mkdir(parents=True, exist_ok=True)
    wishes.add_lines([*map(from_conda, environment.properties["conda"]), *environment.properties["pip"]], folder)
    for name in environment.properties["custom"]:
        if not name.endswith((".py", ".whl", ".tar.gz")):
            raise not_python(name)
        file = folder / ("modules" if name.endswith(".py") else "") / Path(name).name
        file.write_bytes(custom_library(environment, name))
        if name.endswith(".tar.gz") and is_for_r(file):
            raise not_python(name)
        if not name.endswith(".py"):
            wishes.files[file] = ""
    building.install(wishes, may_restart=True)
    layers.put_first(folder / "modules")


def from_conda(entry: str) -> str:
    """As a line of a requirements file."""
    if not (found := CONDA.fullmatch(entry.strip())):
        raise KernelError(f"`{entry}` is no conda package", "write it as `name` or `name=1.0`")
    name, operator, version = found["name"].lower(), found["operator"], found["version"]
    if name.startswith("r-"):
        raise not_python(name)
    if name in ("pip", "python"):
        return ""
    if version and operator in ("", "="):
        operator, version = "==", f"{version.rstrip('.*')}.*"
    return RENAMED.get(name, name) + (operator + version if version else "")


def custom_library(environment: Item, name: str) -> bytes:
    host = session().host
    if not environment.properties["isPublished"]:
        return host.part(environment, f"Libraries/CustomLibraries/{name}")
    path = f"/onelake/{environment.workspace_id}/{environment.id}/Published/{quote(name)}"
    return host.request("GET", path, STORAGE).content


def is_for_r(file: Path) -> bool:
    if not tarfile.is_tarfile(file):
        raise KernelError(f"`{file.name}` is no archive")
    with tarfile.open(file) as archive:
        top = {name.partition("/")[2] for name in archive.getnames()}
    return "DESCRIPTION" in top and not top & {"pyproject.toml", "setup.py"}


def not_python(name: str) -> Unsupported:
    return Unsupported(f"the library `{name}` is not supported", "the kernel takes Python's .whl, .tar.gz and .py")
