"""What a pipeline says about values: their types, their constraints, and expressions over them."""

from jvrunner.schema.expression import Expression, ExpressionError
from jvrunner.schema.types import Column, Constraint, RowType, Transform, ValueType

__all__ = ["Column", "Constraint", "Expression", "ExpressionError", "RowType", "Transform", "ValueType"]
