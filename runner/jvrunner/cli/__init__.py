"""The command line."""

import gc
import io
import logging
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so collecting during it is a quarter of its time wasted.
    gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Data is UTF-8, whatever the locale.
    logging.getLogger("rdflib").addHandler(logging.NullHandler())  # Its complaints may quote secrets.
    from jvrunner.cli.app import app

    app(prog_name="jvrunner")


def started() -> None:
    """Call before any long work."""
    from jvrunner.channels.inbox import tune_allocator

    gc.freeze()
    gc.enable()
    tune_allocator()
