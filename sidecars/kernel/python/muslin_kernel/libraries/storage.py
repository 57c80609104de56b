"""`abfss://`, and local paths into shortcuts, in the libraries that read and write data.

Polars and deltalake send every Azure account's requests to the endpoint that their variables name, which is ours. So
another account is refused, where it would be mistaken for OneLake. The rest go through fsspec.
"""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from muslin_kernel import mounting, paths

POLARS_WRITERS = ("sink_", "write_")
POLARS_VERBS = ("read_", "scan_", *POLARS_WRITERS)
POLARS_PATHS = ["source", "file", "path", "target"]
DELTA_WRITERS = [
    *("cleanup_metadata", "compact_logs", "create_checkpoint", "create_write_transaction", "delete", "generate"),
    *("merge", "repair", "restore", "update", "vacuum"),
]


def file_system() -> Any:
    from muslin_kernel.libraries.onelake import OneLake

    return OneLake()


def is_onelake(path: object) -> bool:
    return isinstance(path, str) and bool(paths.ADDRESS.fullmatch(path))


def adapt_fsspec(fsspec: Any) -> None:
    for protocol in ("abfs", "abfss"):
        fsspec.register_implementation(protocol, "muslin_kernel.libraries.onelake.OneLake", clobber=True)


def adapt_pandas(pandas: Any) -> None:
    """Only for Parquet does it prefer Arrow's own client of Azure, which knows neither our address nor our token."""
    original = pandas.io.parquet._get_path_or_handle

    def opened(path: Any, fs: Any, storage_options: Any = None, **options: Any) -> Any:
        if fs is None and storage_options is None and isinstance(path, str) and path.startswith("abfs"):
            storage_options = {}
        return original(path, fs, storage_options, **options)

    pandas.io.parquet._get_path_or_handle = opened


def adapt_pyarrow(arrow_fs: Any) -> None:
    original = arrow_fs._resolve_filesystem_and_path

    def resolved(path: Any, filesystem: Any = None, **options: Any) -> Any:
        if filesystem is None:
            path = past_shortcuts(path)
        if filesystem is None and isinstance(path, str):
            paths.refuse_other_account(path)
            filesystem = file_system() if is_onelake(path) else None
        if is_onelake(path):
            path = file_system()._strip_protocol(path)
        return original(path, filesystem, **options)

    # A module that was imported earlier has the function under a name of its own.
    for module in filter(None, [arrow_fs, sys.modules.get("pyarrow.parquet.core")]):
        vars(module)["_resolve_filesystem_and_path"] = resolved


def adapt_duckdb(duckdb: Any) -> None:
    """Its own extension for Azure would have to be downloaded."""
    original = duckdb.connect

    @functools.wraps(original)
    def connect(*arguments: Any, **options: Any) -> Any:
        return with_onelake(original(*arguments, **options))

    def with_onelake(connection: Any) -> Any:
        if not connection.filesystem_is_registered("abfss"):
            connection.register_filesystem(file_system())
        return connection

    with_onelake(duckdb)
    duckdb.connect = connect


def adapt_deltalake(deltalake: Any) -> None:
    table = deltalake.DeltaTable
    table.__init__ = addressing(table.__init__, "table_uri")
    table.is_deltatable = staticmethod(addressing(table.is_deltatable, "table_uri"))
    table.create = classmethod(addressing(table.create.__func__, "table_uri", writes=True))
    deltalake.write_deltalake = addressing(deltalake.write_deltalake, "table_or_uri", writes=True)
    deltalake.writer.write_deltalake = deltalake.write_deltalake
    deltalake.convert_to_deltalake = addressing(deltalake.convert_to_deltalake, "uri", writes=True)
    for owner in (table, deltalake.table.TableAlterer, deltalake.table.TableOptimizer):
        for name, method in list(vars(owner).items()):
            if inspect.isfunction(method) and (name in DELTA_WRITERS if owner is table else not name.startswith("_")):
                setattr(owner, name, changing(method))


def changing(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def checked(owner: Any, *arguments: Any, **options: Any) -> Any:
        given = signature.bind(owner, *arguments, **options)
        given.apply_defaults()
        if not given.arguments.get("dry_run"):
            refuse_reserved(getattr(owner, "table", owner))
        return method(owner, *arguments, **options)

    return checked


def refuse_reserved(target: Any) -> None:
    """Takes a path, an address or a table of deltalake."""
    target = getattr(target, "table_uri", target)
    if not isinstance(target, str | os.PathLike):
        return
    if is_onelake(text := os.fsdecode(target)):
        file_system().refuse_reserved(text)
    elif scheme := paths.FILE.match(text):
        mounting.refuse_reserved(unquote(text[scheme.end() :]))
    elif not paths.SCHEME.match(text):
        mounting.refuse_reserved(text)


def adapt_polars(polars: Any) -> None:
    # Its own would look for the user's credentials, and at the cloud's metadata address.
    polars.Config.set_default_credential_provider(None)
    for owner in (polars, polars.DataFrame, polars.LazyFrame):
        for name, function in list(vars(owner).items()):
            if name.startswith(POLARS_VERBS) and inspect.isfunction(function):
                parameters = inspect.signature(function).parameters
                if found := next((each for each in POLARS_PATHS if each in parameters), None):
                    setattr(owner, name, addressing(function, found, writes=name.startswith(POLARS_WRITERS)))


def addressing(function: Callable[..., Any], parameter: str, writes: bool = False) -> Callable[..., Any]:
    position = list(inspect.signature(function).parameters).index(parameter)

    @functools.wraps(function)
    def addressed(*arguments: Any, **options: Any) -> Any:
        if writes:
            refuse_reserved(arguments[position] if len(arguments) > position else options.get(parameter))
        if len(arguments) > position:
            path = by_ids(past_shortcuts(arguments[position], writes))
            arguments = (*arguments[:position], path, *arguments[position + 1 :])
        elif parameter in options:
            options[parameter] = by_ids(past_shortcuts(options[parameter], writes))
        return function(*arguments, **options)

    return addressed


def past_shortcuts(path: Any, writes: bool = False) -> Any:
    if isinstance(path, list):
        return [past_shortcuts(each, writes) for each in path]
    if not isinstance(path, str | os.PathLike):
        return path
    text = os.fsdecode(path)
    return path if (behind := mounting.native(text, writes)) == text else behind


def by_ids(path: Any) -> Any:
    """These clients cannot send a workspace's name that has a space."""
    if isinstance(path, list):
        return [by_ids(each) for each in path]
    if not isinstance(path, str):
        return path
    paths.refuse_other_account(path)
    if not is_onelake(path):
        return path
    lake = file_system()
    return lake.unstrip_protocol(lake.resolved(path)) + ("/" if path.endswith("/") else "")
