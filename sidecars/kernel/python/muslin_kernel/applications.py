"""Spark job definitions and Livy batches: a main file that runs as `spark-submit` would run it."""

import ast
import json
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote

from muslin_kernel import history, mounting, paths
from muslin_kernel.context import session
from muslin_kernel.errors import HostError, KernelError
from muslin_kernel.host import STORAGE
from muslin_kernel.notebooks import configuration, evaluating, tracebacks
from muslin_kernel.notebooks.endings import NotebookExit, SessionStopped
from muslin_kernel.packages import layers
from muslin_kernel.spark.session import spark
from muslin_kernel.work import Order, Outcome

JOB_DEFINITION = "SparkJobDefinition"
IN_DEFINITION = re.compile(r"/(Main|Libs)/.+")
ARCHIVES = (".zip", ".egg", ".whl")


def work(order: Order) -> Outcome:
    prepare(order.details)
    main = fetch(order.details["file"], "Main")
    sys.argv = [str(main), *split(order.details["arguments"])]
    spark()
    with history.step(main.name, "Program") as step:
        try:
            run(main)
        except (NotebookExit, SessionStopped):
            pass
        except BaseException as error:
            if not (isinstance(error, SystemExit) and error.code in (None, 0)):
                step.failure = replace(tracebacks.failure(error), hint=getattr(error, "hint", None))
    return Outcome(error=step.failure)


def prepare(application: dict[str, Any]) -> None:
    """Its libraries and other files go to the working folder, as on a cluster."""
    chosen = configuration.Configuration()
    given = {"defaultLakehouse": application["lakehouse"], "environment": application["environment"]}
    chosen.update({**given, "conf": application["conf"]}, "the request")
    if environment := environment_in(chosen.conf):
        # Unlike an attachment that has gone stale, it was asked for just now.
        session().host.find("Environment", environment)
        chosen.environment = configuration.reference({"id": environment})
    chosen.apply()
    for address in filter(None, application["libraries"]):
        if (file := fetch(address, "Libs")).name.endswith(ARCHIVES):
            layers.put_first(file)
    layers.put_first(mounting.working_folder())


def environment_in(conf: dict[str, str]) -> str | None:
    try:
        details = json.loads(conf.get("spark.fabric.environmentDetails", "{}"))
        return conf.get("spark.fabric.environment.id") or details.get("id")
    except (AttributeError, ValueError):
        raise KernelError('`spark.fabric.environmentDetails` must be as `{"id": "..."}`') from None


def split(arguments: str | list[str]) -> list[str]:
    """Quotes group words, and nothing else is special."""
    if isinstance(arguments, list):
        return arguments
    words = shlex.shlex(arguments, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        return list(words)
    except ValueError:
        raise KernelError("`commandLineArguments` has a quote that is not closed") from None


def fetch(address: str, section: str) -> Path:
    file = mounting.working_folder() / Path(unquote(address)).name
    try:
        file.write_bytes(content_of(address, section))
    except HostError as error:
        raise KernelError(f"`{address}` cannot be read: {error.message}") from None
    return file


def content_of(address: str, section: str) -> bytes:
    host, job = session().host, session().runs[0]
    if owned := in_definition(address, section):
        owner = host.find(JOB_DEFINITION, job.item_id) if job.type == JOB_DEFINITION else None
        if found := paths.ADDRESS.fullmatch(address):
            # A definition from Git has the id that it had in another workspace.
            with suppress(HostError):
                owner = host.find(JOB_DEFINITION, found["item"].removesuffix(f".{JOB_DEFINITION}"), found["workspace"])
        if owner:
            with suppress(HostError):
                return host.part(owner, owned)
            return read(paths.LakePath.of(owner, owned))
    paths.refuse_other_account(address)
    if not (place := paths.in_lake(unquote(address))):
        raise KernelError(f"`{address}` is not in OneLake", "give an `abfss://` address")
    return read(place)


def in_definition(address: str, section: str) -> str | None:
    """Its path there, if it may be a file of a job definition."""
    if found := paths.ADDRESS.fullmatch(address):
        return unquote(found["path"][1:]) if IN_DEFINITION.fullmatch(found["path"]) else None
    return None if "/" in address else f"{section}/{address}"


def read(place: paths.LakePath) -> bytes:
    path = f"/onelake/{place.workspace_id}/{place.item_id}/{quote(place.path)}"
    return session().host.request("GET", path, STORAGE).content


def run(main: Path) -> None:
    text, module = decode_source(main.read_bytes()), ModuleType("__main__")
    module.__file__, sys.modules["__main__"] = str(main), module
    with evaluating.labelled(text, main.name):
        mounting.divert_literals(tree := ast.parse(text, main.name))
        exec(compile(tree, main.name, "exec"), vars(module))
