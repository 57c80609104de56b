"""Leads other people's libraries to Muslin. Each is adapted when it is imported, so an unused one costs nothing."""

from wrapt import register_post_import_hook

from muslin_kernel.libraries import odbc, storage

ADAPTERS = {
    "deltalake": storage.adapt_deltalake,
    "duckdb": storage.adapt_duckdb,
    "fsspec": storage.adapt_fsspec,
    "mssql_python": odbc.adapt_mssql_python,
    "pandas": storage.adapt_pandas,
    "polars": storage.adapt_polars,
    "pyarrow.fs": storage.adapt_pyarrow,
    "pyodbc": odbc.adapt_pyodbc,
}


def adapt() -> None:
    for name, adapter in ADAPTERS.items():
        register_post_import_hook(adapter, name)
    odbc.prepare()
