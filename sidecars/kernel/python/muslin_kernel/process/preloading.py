"""What the zygote imports, once for all runs.

Invariant: nothing here opens a gRPC channel or starts a pool of threads, which would not survive a fork.
"""

import gc
from importlib import import_module

# Not `notebookutils.fs`: its fsspec would read the settings in the user's own home folder.
ALWAYS = [
    "IPython.core.completerlib",
    "IPython.core.application",
    "IPython.core.magics._table",
    "IPython.core.oinspect",
    "notebookutils.notebook",
    "muslin_kernel.notebooks.job",
]
FOR_SPARK = ["delta.tables", "grpc._channel", "pyarrow.pandas_compat", "muslin_kernel.spark.session"]


def load(spark: bool) -> None:
    # Importing makes no garbage, and looking for some takes a fifth of its time.
    gc.disable()
    try:
        for name in ALWAYS + (FOR_SPARK if spark else []):
            import_module(name)
    finally:
        # A collection in a worker would otherwise write to, and so copy, every page that it shares.
        gc.freeze()
        gc.enable()
