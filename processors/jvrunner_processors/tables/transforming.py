"""Processors that evaluate an expression for each row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Processor, did_you_mean
from jvrunner.formats.faults import Faults, unless_all_rejected
from jvrunner.formats.sheets import checked
from jvrunner.rows import select, traced_like
from jvrunner.schema import Expression, ExpressionError, Transform, ValueType
from jvrunner.schema.checking import check
from jvrunner.schema.types import converts
from jvrunner.values.ambiguity import settled
from jvrunner.values.arrays import as_base, base_of
from jvrunner.values.evaluation import Evaluator


@dataclass
class TableTransformer(Processor):
    inputs: list[str]
    output: str
    transform: Transform
    keep_rows: bool

    async def run(self) -> None:
        await _pump_rows(self, self._transform)

    def _transform(self, messages: Iterator[Any]) -> Iterator[Any]:
        evaluator = Evaluator(self.transform.expression, f'the input of "{self.output}"', lenient=self.keep_rows)
        return settled(checked(messages, "table"), lambda batch: self._apply(evaluator, batch), evaluator.ambiguities)

    def _apply(self, evaluator: Evaluator, batch: pa.RecordBatch) -> list[Any]:
        faults, operands = Faults(batch), {}
        for name, port in zip(self.inputs, self.transform.inputs, strict=True):
            operands[port.name] = values = _operand(batch, name, port.type.base)
            faults.check(port.type.constraints, name, values, values)
        values, errors = evaluator.evaluate(operands, batch.num_rows)
        faults.add_errors(errors, self.output, next(iter(operands.values())) if len(operands) == 1 else None)
        assert isinstance(self.transform.output, ValueType)
        faults.check(self.transform.output.constraints, self.output, values, values)
        values = faults.blanked(values) if self.keep_rows else values
        index = batch.schema.get_field_index(self.output)
        result = batch.append_column(self.output, values) if index < 0 else batch.set_column(index, self.output, values)
        result = traced_like(result, batch)
        return [*faults.rejections(), result] if self.keep_rows else faults.split(result)


@dataclass
class TableFilter(Processor):
    condition: Expression

    async def run(self) -> None:
        await _pump_rows(self, self._filter)

    def _filter(self, messages: Iterator[Any]) -> Iterator[Any]:
        batches = checked(messages, "table")
        if (first := next(batches, None)) is None:
            return
        scope = {field.name: base_of(field.type) or str(field.type) for field in first.schema}
        try:
            evaluator = Evaluator(check(self.condition, scope, "boolean"), "the expression")
        except ExpressionError as error:
            raise Failure(f"jvm:expression is wrong: {error}") from None

        def work(batch: pa.RecordBatch) -> list[Any]:
            operands = {name: _operand(batch, name, scope[name]) for name in self.condition.names()}
            wanted, errors = evaluator.evaluate(operands, batch.num_rows)
            (faults := Faults(batch)).add_errors(errors)
            return [*faults.rejections(), select(batch, pc.fill_null(wanted, False))]

        yield from settled(chain([first], batches), work, evaluator.ambiguities)


async def _pump_rows(processor: Processor, stage: Callable[[Iterator[Any]], Iterator[Any]]) -> None:
    """In a finite run the runner sees whether every row is rejected, since replicas each see only some."""
    if processor.is_endless():
        await processor.pump(lambda messages: unless_all_rejected(stage(messages), "the table", endless=True))
    else:
        await processor.pump(stage)


def _operand(batch: pa.RecordBatch, name: str, wanted: str) -> pa.Array:
    if name not in batch.schema.names:
        raise Failure(f'the table has no column "{name}"' + did_you_mean(name, batch.schema.names, '"'))
    values = batch[name]
    if not converts(given := base_of(values.type) or "", wanted) and values.type != pa.null():
        hint = "; declare its type in jvm:columns" * (given == "text")
        raise Failure(f'the column "{name}" is {given or values.type}, where {wanted} is needed{hint}')
    return as_base(values, wanted)
