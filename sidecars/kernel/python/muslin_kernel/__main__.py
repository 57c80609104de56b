"""`muslin kernel WORDS` becomes this program."""

import argparse


def main() -> None:
    parser = argparse.ArgumentParser(prog="muslin kernel")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("prepare", help="build the kernel's Python now, so that no first run waits for it")
    commands.add_parser("serve")
    commands.add_parser("compile")
    arguments = parser.parse_args()
    # Each command imports only what it needs, since a run waits for all of it.
    if arguments.command == "serve":
        from muslin_kernel.process import zygote

        zygote.serve()
    elif arguments.command == "compile":
        from muslin_kernel.process import preloading

        preloading.load(spark=True)


main()
