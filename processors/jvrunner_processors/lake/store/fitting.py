"""Holds arriving rows against a measure's columns, which grow only for the rows that are accepted."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection
from jvrunner.formats.faults import Faults
from jvrunner.rows import numbers_in_text, traced_like
from jvrunner.values.arrays import matching, only
from jvrunner_processors.lake.store.columns import EMPTY_LISTS, in_words
from jvrunner_processors.lake.store.conversion import common_type, converted, lists_with
from jvrunner_processors.lake.store.rules import Rules

MOST_COLUMNS = 2000


class Fitting:
    """`obstacle` says what keeps a column from being widened to the type of a field, if anything does."""

    def __init__(
        self, schema: pa.Schema, rules: Rules, obstacle: Callable[[pa.Field], str | None], *, endless: bool
    ) -> None:
        self.schema = schema
        self._rules, self._obstacle, self._endless = rules, obstacle, endless

    def split(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, list[Rejection]]:
        """The rows that fit, each column in the type that it is to have, and the others."""
        numbers = numbers_in_text(batch)
        if batch.schema.equals(self.schema) and not (self._rules.restricts_nulls or numbers):
            return batch, []
        faults = Faults(batch)
        self._check_nulls(batch, faults)
        spellings = {name.lower(): name for name in self.schema.names}
        columns: dict[str, pa.Array] = {}
        for name, values in zip(batch.schema.names, batch.columns, strict=True):
            if _is_blank(values):
                continue
            if problem := _problem_with_name(name, spellings, is_repeated=name in columns):
                self._refuse(faults, name, values, values.is_valid(), problem)
                continue
            if name.lower() in spellings or not _is_blank(faults.blanked(values)):
                spellings[name.lower()] = name
                unmixed = self._unmixed(name, values, numbers[name], faults) if name in numbers else values
                columns[name] = self._in_common_type(name, unmixed, faults)
        *rejections, rows = faults.split(traced_like(pa.record_batch(columns), batch))
        return (self._narrowed(rows) if rejections else rows), rejections

    def accept(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Add and widen columns for rows from `split`. Returns them without the columns that hold no value."""
        if rows.schema.equals(self.schema):
            return rows
        types = dict(zip(self.schema.names, self.schema.types, strict=True))
        columns = {}
        for name, values in zip(rows.schema.names, rows.columns, strict=True):
            if _is_blank(values):
                continue
            if pa.types.is_list(values.type) and _is_blank(values.flatten()):
                values, _ = converted(values, types.get(name, EMPTY_LISTS))
            columns[name], types[name] = values, values.type
        self.schema = pa.schema(types)
        return traced_like(pa.record_batch(columns), rows)

    def extend(self, other: pa.Schema) -> bool:
        """Add the fields of `other`. False, and nothing is added, if rows that have them need to be fitted anew."""
        fields = {field.name.lower(): field for field in self.schema}
        for field in other:
            known = fields.setdefault(field.name.lower(), field)
            if known != field:
                return False
        if len(fields) > MOST_COLUMNS:
            return False
        self.schema = pa.schema(fields.values())
        return True

    def _unmixed(self, name: str, text: pa.Array, is_number: pa.Array, faults: Faults) -> pa.Array:
        """The numbers or the other values, as the column takes them. A new one follows its first value."""
        is_number = pc.and_(is_number, matching(text, r"-?\d+(\.\d+)?(e[+-]?\d+)?"))
        stored = self._type_of(name)
        takes_text = stored == pa.string() if stored else not is_number.filter(text.is_valid())[0].as_py()
        if takes_text:
            faults.add(is_number, "is text so far, but now arrives as a number", name, text)
            return text
        faults.add(pc.and_not(text.is_valid(), is_number), "is not a number, as other values in it are", name, text)
        digits = only(is_number, text)
        return digits.cast(pa.float64() if matching(digits, ".*[.e].*").true_count else pa.int64())

    def _in_common_type(self, name: str, values: pa.Array, faults: Faults) -> pa.Array:
        if (stored := self._type_of(name)) in (None, values.type):
            return values
        kind = common_type(stored, values.type)
        if kind is None:
            advice = "; convert it, or give it another name"
        elif kind != stored and (obstacle := self._obstacle(pa.field(name, kind))):
            advice = f", and cannot be widened, as {obstacle}"
        else:
            result, lost = converted(values, kind)
            faults.add(lost, f"cannot be stored as {in_words(kind)} without loss", name, values)
            return result
        result, lost = converted(values, stored)
        conflict = f"is {in_words(stored)} so far, but now arrives as {in_words(values.type)}"
        self._refuse(faults, name, values, lost, conflict + advice)
        return result

    def _narrowed(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """It may have been only the rejected rows that needed a wider type."""
        columns = {}
        for name, values in zip(rows.schema.names, rows.columns, strict=True):
            narrow, lost = converted(values, self._type_of(name) or values.type)
            columns[name] = narrow if lost is None else values
        return traced_like(pa.record_batch(columns), rows)

    def _check_nulls(self, batch: pa.RecordBatch, faults: Faults) -> None:
        if not self._rules.restricts_nulls:
            return
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        for name in self._rules.not_null:
            if name in columns:
                faults.add(columns[name].is_null(), "is null, which the measure's column does not allow", name)
            else:
                every_row = pa.repeat(True, batch.num_rows)
                self._refuse(faults, name, None, every_row, "is missing, and the measure's column allows no null")
        for name in self._rules.no_null_members:
            if name in columns and pa.types.is_list((lists := columns[name]).type):
                wrong = lists_with(lists, lists.flatten().is_null())
                faults.add(wrong, "has a null member, which the measure's column does not allow", name, lists)

    def _refuse(self, faults: Faults, name: str, values: pa.Array | None, wrong: pa.Array | None, problem: str) -> None:
        """In a finite run, a conflicting column is a mistake in the pipeline.

        In a stream it is only one sender's mistake.
        """
        if not self._endless and wrong is not None and wrong.true_count:
            raise Failure(f'the field "{name}" {problem}')
        faults.add(wrong, problem, name, values)

    def _type_of(self, name: str) -> pa.DataType | None:
        index = self.schema.get_field_index(name)
        return self.schema.field(index).type if index >= 0 else None


def with_offered(schema: pa.Schema, stored: int, offered: dict[str, pa.DataType], *, endless: bool) -> pa.Schema:
    """`schema`, with the fields after the `stored` ones in the order in which they were `offered`.

    A finite table also adds the columns that have a type but no value.
    """
    if endless and len(schema) == stored:
        return schema
    fields = {field.name: field for field in schema}
    result = [fields.pop(name) for name in schema.names[:stored]]
    spellings = {name.lower(): name for name in schema.names}
    for name, kind in offered.items():
        if name in fields:
            result.append(fields.pop(name))
        elif endless or pa.types.is_null(kind) or name.lower() in spellings:
            continue
        elif not _problem_with_name(name, spellings, is_repeated=False):
            spellings[name.lower()] = name
            result.append(pa.field(name, kind))
    return pa.schema([*result, *fields.values()])


def _problem_with_name(name: str, spellings: dict[str, str], *, is_repeated: bool) -> str | None:
    """`spellings` has each name so far, under its lower case."""
    if not name or is_repeated:
        return "needs a name of its own"
    if "\0" in name:
        return "has a NUL in its name"
    if name.lower() not in spellings and len(spellings) >= MOST_COLUMNS:
        return f"is one too many, as a measure holds at most {MOST_COLUMNS:,} fields"
    if (spelling := spellings.get(name.lower(), name)) != name:
        return f'differs only in case from "{spelling}"; rename it'
    return None


def _is_blank(values: pa.Array) -> bool:
    return bool(values.null_count == len(values))
