"""`muslin kernel WORDS` becomes this program."""

import argparse

from muslin_kernel.jupyter import installing


def main() -> None:
    parser = argparse.ArgumentParser(prog="muslin kernel")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("prepare", help="build the kernel's Python now, so that no first run waits for it")
    install = commands.add_parser("install", help="register the kernel with Jupyter and VS Code")
    install.add_argument("--name", default="muslin", help="to keep several, each with its own options")
    install.add_argument("--prefix", metavar="DIR", help="install under DIR/share/jupyter, and not for this user")
    jupyter = commands.add_parser("jupyter")
    jupyter.add_argument("-f", dest="connection_file", required=True)
    for command in (install, jupyter):
        installing.add_options(command)
    commands.add_parser("serve")
    commands.add_parser("compile")
    arguments = parser.parse_args()
    # Each command imports only what it needs, since a run waits for all of it.
    if arguments.command == "serve":
        from muslin_kernel.process import zygote

        zygote.serve()
    elif arguments.command == "install":
        installing.install(arguments)
    elif arguments.command == "jupyter":
        from muslin_kernel.jupyter import kernel

        kernel.serve(arguments)
    elif arguments.command == "compile":
        from muslin_kernel.process import preloading

        preloading.load(spark=True)


main()
