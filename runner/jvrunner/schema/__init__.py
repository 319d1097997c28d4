"""What a pipeline says about values: their types, their constraints, and expressions over them."""

from jvrunner.schema.durations import duration
from jvrunner.schema.encodings import codec_name
from jvrunner.schema.expression import Expression, ExpressionError
from jvrunner.schema.types import Column, Constraint, RowType, Transform, ValueType, converts

__all__ = [
    "Column",
    "Constraint",
    "Expression",
    "ExpressionError",
    "RowType",
    "Transform",
    "ValueType",
    "codec_name",
    "converts",
    "duration",
]
