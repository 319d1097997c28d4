"""What a plugin needs to take part in `validate`.

A `jvm:check` is a function from a `Use` to `Output`s and `Diagnostic`s. A `jvm:parser` is a function from a `Value`
to what the processor receives.
"""

from jvrunner.checks.columns import Columns
from jvrunner.checks.use import Findings, Output, Use
from jvrunner.checks.values import Value, read_turtle
from jvrunner.diagnostics import Diagnostic, InvalidPipeline, Location

__all__ = ["Columns", "Diagnostic", "Findings", "InvalidPipeline", "Location", "Output", "Use", "Value", "read_turtle"]
