"""Processors that evaluate an expression for each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Processor, Rejection, did_you_mean
from jvrunner.formats.faults import Faults
from jvrunner.formats.new_columns import without_misspelt
from jvrunner.formats.sheets import checked
from jvrunner.rows import (
    empty_parents,
    in_place_of,
    parent_columns,
    select,
    source_of,
    traced_like,
    with_empty_parents,
    with_parent_columns,
)
from jvrunner.schema import Base, BaseType, Expression, ExpressionError, Numeric, Transform, ValueType, converts
from jvrunner.schema.checking import check
from jvrunner.values.ambiguity import settled
from jvrunner.values.arrays import base_of
from jvrunner.values.conversions import too_long_for, widened
from jvrunner.values.evaluation import Evaluator, spelling_of_casts

Types = dict[str, str | Numeric]
"""The type of each column that an expression reads."""


class _Evaluating(Processor):
    """In a stream, batches differ. A column that one lacks is null, and one of a wrong type costs its rows."""

    def get_inputs(self) -> Sequence[str]:
        raise NotImplementedError

    def evaluate(self, items: Iterator[Any], types: Types) -> Iterator[Any]:
        """The results for batches that have these types. Rejections among them pass through."""
        raise NotImplementedError

    async def run(self) -> None:
        await self.pump(self._evaluate_all)

    def _evaluate_all(self, messages: Iterator[Any]) -> Iterator[Any]:
        for (_, types), batches in groupby(checked(messages, "table"), self._kind_of):
            items: Iterator[Any] = batches
            if self.is_endless():
                items = without_misspelt(items, self.get_inputs())
            yield from self.evaluate(items, types)

    def _kind_of(self, batch: pa.RecordBatch) -> tuple[str, Types]:
        """Requests may share a transaction, but one sender's values must not settle how another's are read."""
        types: Types = {}
        for name in self.get_inputs():
            if name not in batch.schema.names and not self.is_endless():
                raise Failure(f'the table has no column "{name}"' + did_you_mean(name, batch.schema.names, '"'))
            kind = _column(batch, name).type
            types[name] = "nothing" if kind == pa.null() else base_of(kind) or str(kind)
        return source_of(batch) if self.is_endless() else "", types


@dataclass
class TableTransformer(_Evaluating):
    inputs: list[str]
    output: str
    transform: Transform
    keep_rows: bool
    decimal_mark: str | None
    guess_thousands: bool

    def get_inputs(self) -> Sequence[str]:
        return self.inputs

    def evaluate(self, items: Iterator[Any], types: Types) -> Iterator[Any]:
        subject, spelling = f'the input of "{self.output}"', spelling_of_casts(endless=self.is_endless())
        spelling = replace(spelling, decimal_mark=self.decimal_mark, guess_thousands=self.guess_thousands)
        evaluator = Evaluator(self.transform.expression, subject, spelling, lenient=self.keep_rows)
        return settled(items, partial(self._transform, evaluator, types), evaluator.ambiguities)

    def _transform(self, evaluator: Evaluator, types: Types, batch: pa.RecordBatch) -> list[Any]:
        faults, operands = Faults(batch, endless=self.is_endless()), {}
        for name, port in zip(self.inputs, self.transform.inputs, strict=True):
            values = _column(batch, name)
            if not converts(types[name], port.type.base):
                self._refuse_type(name, values, f"is {types[name]}, where {port.type.base} is needed", faults)
                values = pa.nulls(batch.num_rows)
            operands[port.name] = values = _as(port.type.base, name, values, faults)
            faults.check(port.type.constraints, name, values, values)
        values, errors = evaluator.evaluate(operands, batch.num_rows)
        faults.add_errors(errors, self.output, next(iter(operands.values())) if len(operands) == 1 else None)
        assert isinstance(self.transform.output, ValueType)
        faults.check(self.transform.output.constraints, self.output, values, values)
        values = faults.blanked(values) if self.keep_rows else values
        index = batch.schema.get_field_index(self.output)
        result = batch.append_column(self.output, values) if index < 0 else batch.set_column(index, self.output, values)
        result = self._with_parents_changed(evaluator, types, traced_like(result, batch))
        return [*faults.rejections(), result] if self.keep_rows else faults.split(result)

    def _with_parents_changed(self, evaluator: Evaluator, types: Types, result: pa.RecordBatch) -> pa.RecordBatch:
        """Where the rows are the members of lists, the output belongs to their parents only if all inputs do."""
        parents = empty_parents(result)
        kept = parent_columns(result) if parents is None else parents.schema.names
        is_theirs = set(self.inputs) <= set(kept)
        others = [name for name in kept if name != self.output]
        if parents is None:
            return with_parent_columns(result, [*others, self.output] if is_theirs else others)
        if is_theirs and not isinstance(changed := self._transform(evaluator, types, parents)[-1], Rejection):
            return with_empty_parents(result, changed)
        return with_empty_parents(result, with_parent_columns(parents.select(others), others))

    def _refuse_type(self, name: str, values: pa.Array, problem: str, faults: Faults) -> None:
        if not self.is_endless():
            hint = "; declare its type in jvm:columns" if base_of(values.type) == Base.TEXT else ""
            raise Failure(f'the column "{name}" {problem}{hint}')
        faults.add(values.is_valid(), problem, name, values)


@dataclass
class TableFilter(_Evaluating):
    condition: Expression
    decimal_mark: str | None

    def get_inputs(self) -> Sequence[str]:
        return self.condition.names()

    def evaluate(self, items: Iterator[Any], types: Types) -> Iterator[Any]:
        try:
            condition = check(self.condition, types, Base.BOOLEAN)
        except ExpressionError as error:
            if not self.is_endless():
                raise Failure(f"jvm:expression is wrong: {error}") from None
            reason = f"does not fit the filter: {error}"
            return (item if isinstance(item, Rejection) else Rejection(item, reason) for item in items)
        spelling = replace(spelling_of_casts(endless=self.is_endless()), decimal_mark=self.decimal_mark)
        evaluator = Evaluator(condition, "the expression", spelling)
        return settled(items, partial(self._filter, evaluator), evaluator.ambiguities)

    def _filter(self, evaluator: Evaluator, batch: pa.RecordBatch) -> list[Any]:
        faults = Faults(batch, endless=self.is_endless())
        operands = {name: _operand(batch, name, faults) for name in self.get_inputs()}
        wanted, errors = evaluator.evaluate(operands, batch.num_rows)
        faults.add_errors(errors)
        wanted = pc.fill_null(wanted, False)
        results = faults.split(batch, wanted)
        if parent_columns(batch):
            is_dropped = faults.blanked(pc.invert(wanted)).fill_null(False)
            results += in_place_of(select(batch, is_dropped))
        return results


def _column(batch: pa.RecordBatch, name: str) -> pa.Array:
    found = batch.schema.get_all_field_indices(name)
    return batch.column(found[0]) if found else pa.nulls(batch.num_rows)


def _operand(batch: pa.RecordBatch, name: str, faults: Faults) -> pa.Array:
    values = _column(batch, name)
    return _as(Base.INTEGER, name, values, faults) if base_of(values.type) == Base.INTEGER else values


def _as(base: BaseType, name: str, values: pa.Array, faults: Faults) -> pa.Array:
    result = widened(values, base)
    if result.null_count > values.null_count:
        faults.add(pc.and_(values.is_valid(), result.is_null()), too_long_for(base), name, values)
    return result
