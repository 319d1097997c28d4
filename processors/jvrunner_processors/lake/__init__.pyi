from .lake import Lake as Lake
from .lake import UnknownMeasure as UnknownMeasure
from .query.parameters import BadParameter as BadParameter
from .query.result import Result as Result
