"""The data lake: its loader, its query and its server. `Lake` is the way in from Python."""

from jvrunner_processors.lake.lake import Lake, UnknownMeasure
from jvrunner_processors.lake.query.parameters import BadParameter
from jvrunner_processors.lake.query.result import Result

__all__ = ["BadParameter", "Lake", "Result", "UnknownMeasure"]
