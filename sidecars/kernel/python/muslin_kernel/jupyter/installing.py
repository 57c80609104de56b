"""`muslin kernel install`, and the options that it keeps for `muslin kernel jupyter`."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

OPTIONS = {
    "--workspace": "the name or id of the workspace, if the server has several",
    "--lakehouse": "the default lakehouse",
    "--environment": "the environment",
    "--as": "act as this user or application of muslin.toml",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    for flag, meaning in OPTIONS.items():
        parser.add_argument(flag, metavar="NAME", help=meaning)
    parser.add_argument("--no-spark", action="store_true", help="be the kernel of Python notebooks, without `spark`")
    parser.add_argument("--data-dir", metavar="DIR", default=os.environ.get("MUSLIN_DATA_DIR"), help="the server's")


def install(arguments: argparse.Namespace) -> None:
    from jupyter_client.kernelspec import KernelSpecManager

    given = {flag: vars(arguments)[flag.removeprefix("--")] for flag in OPTIONS}
    words = [f"{flag}={value}" for flag, value in given.items() if value] + ["--no-spark"] * arguments.no_spark
    data_dir = Path(arguments.data_dir).absolute()
    title = "Muslin" if arguments.name == "muslin" else f"Muslin ({arguments.name})"
    specification = {
        "argv": [
            os.environ["MUSLIN_BINARY"],
            "kernel",
            "jupyter",
            f"--data-dir={data_dir}",
            *words,
            "-f",
            "{connection_file}",
        ],
        "env": {"MUSLIN_CACHE_DIR": os.environ["MUSLIN_CACHE_DIR"]},
        "display_name": title,
        "language": "python",
    }
    with tempfile.TemporaryDirectory() as scratch:
        # Its mode is copied, and that of a temporary folder would shut other users out of a shared prefix.
        (folder := Path(scratch, "kernel")).mkdir()
        (folder / "kernel.json").write_text(json.dumps(specification, indent=2))
        try:
            place = KernelSpecManager().install_kernel_spec(
                str(folder), arguments.name, not arguments.prefix, prefix=arguments.prefix
            )
        except (OSError, ValueError) as error:
            sys.exit(f"error: the kernel cannot be installed: {error}")
    print(
        f"Installed the kernel `{title}` in {place}. It needs `muslin up` to be running on {data_dir}.", file=sys.stderr
    )
