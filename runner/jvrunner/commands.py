"""What a command needs. A package adds one through the entry-point group `jvrunner.commands`."""

from jvrunner.cli import started
from jvrunner.cli.options import FAILED, INVALID, PATH, leave, with_env
from jvrunner.cli.terminal import aligned, printable

__all__ = ["FAILED", "INVALID", "PATH", "aligned", "leave", "printable", "started", "with_env"]
