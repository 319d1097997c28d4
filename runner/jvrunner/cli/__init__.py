"""The command line."""

import gc
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, so collecting during it is a quarter of its time wasted.
    gc.disable()
    from jvrunner.cli.app import dispatch

    dispatch(sys.argv[1:])


def started() -> None:
    """Call before any long work."""
    gc.freeze()
    gc.enable()
