"""`python -m interlock catalog MODULE:NAME` prints an application's catalog."""

import argparse
import contextlib
import pkgutil
import sys

from . import Interlock, InterlockError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m interlock")
    commands = parser.add_subparsers(required=True, dest="command")
    command = commands.add_parser("catalog", help="print the catalog, for check, lock, diff, docs and test")
    command.add_argument("application", metavar="MODULE:NAME", help="such as app:il")
    name = parser.parse_args().application
    try:
        with contextlib.redirect_stdout(sys.stderr):
            application = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        parser.error(f"{name} cannot be found: {error}. Write MODULE:NAME, such as app:il.")
    if not isinstance(application, Interlock):
        parser.error(f"{name} is no Interlock. Name the variable that holds one, such as app:il.")
    try:
        sys.stdout.buffer.write(application.catalog().encode() + b"\n")
    except InterlockError as error:
        parser.exit(1, f"{error}\n")


main()
