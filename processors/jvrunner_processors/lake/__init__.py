"""The data lake: its loader, its query and its server. `Lake` is the way in from Python."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jvrunner_processors.lake.lake import Lake, UnknownMeasure
    from jvrunner_processors.lake.query.parameters import BadParameter
    from jvrunner_processors.lake.query.result import Result

__all__ = ["BadParameter", "Lake", "Result", "UnknownMeasure"]

_MODULES = {"BadParameter": "query.parameters", "Lake": "lake", "Result": "query.result", "UnknownMeasure": "lake"}


def __getattr__(name: str) -> object:
    # These import Arrow, which `jvrunner --help` must not pay for when it lists this package's commands.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
