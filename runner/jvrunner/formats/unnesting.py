"""Makes a row of each member of the lists in a column."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection, did_you_mean, quoted
from jvrunner.formats.faults import Faults
from jvrunner.formats.json import tabulator_for
from jvrunner.formats.json_blocks import Block
from jvrunner.formats.unifying import JSON
from jvrunner.rows import (
    as_written,
    concatenate,
    empty_parents,
    joined,
    json_lines,
    lines_of,
    read_from_json,
    source_of,
    traced,
    with_empty_parents,
)
from jvrunner.rows.json_texts import LIST, OBJECT, members_of, nulled, starting, texts_of
from jvrunner.rows.nested import flattened, is_list
from jvrunner.rows.parents import ParentRuns, parent_columns, parent_key, with_parents
from jvrunner.rows.written import with_records
from jvrunner.schema import Base, RowType
from jvrunner.values.arrays import base_of

__all__ = ["Unnesting"]

_MEMBERS_AT_ONCE = 2**15
_ALIKE = 0.8


@dataclass
class Unnesting:
    column: str
    keep: Sequence[str]
    columns: RowType | None
    """Those of the members, which are left as JSON or as they are typed, for `TableReading.conform`."""
    new_columns: str
    endless: bool
    key: Sequence[str] = ()
    """Those of the kept columns that identify a parent."""
    only_new: bool = False
    """Whether the rows are only the new ones of their source, which may all lack a key that others have."""
    _runs: ParentRuns = field(default_factory=ParentRuns, init=False)
    _untraced: int = field(default=0, init=False)

    def rows(self, batch: pa.RecordBatch) -> Iterator[Any]:
        """Batches and rejections. The kept columns come first. A batch without rows tells of the empty lists."""
        batch = self._with_lines(self._with_columns(batch))
        run, key = self._runs.of(batch), self._key(batch)
        written = as_written(batch, [self.column])[self.column]
        is_json = base_of(written.type) in (Base.JSON, Base.TEXT)
        lists, no_list = _json_lists(written) if is_json else self._typed_lists(written)
        faults = Faults(batch)
        faults.add(no_list, "is not a list", self.column, written)
        yield from faults.rejections()
        lengths = pc.list_value_length(lists).fill_null(0)
        is_empty = pc.equal(lengths, 0) if no_list is None else pc.and_not(pc.equal(lengths, 0), no_list)
        if self.keep and (is_empty.true_count or not batch.num_rows):
            yield self._without_members(batch, is_empty, run, key)
        _, members = flattened(lists)
        if not len(members) and members.type == pa.null():
            return
        parents = pc.indices_nonzero(lists.is_valid()).take(pc.list_parent_indices(lists.filter(lists.is_valid())))
        kept_as_written = as_written(batch, [name for name in self.keep if _may_be_rewritten(batch[name].type)])
        for start in range(0, max(len(members), 1), _MEMBERS_AT_ONCE):
            some = members[start : start + _MEMBERS_AT_ONCE]
            for item in self._of_json(some, start) if is_json else [traced(self._of_typed(some), "", start)]:
                rows = item.rows if isinstance(item, Rejection) else item
                positions = parents.take(lines_of(rows))
                if isinstance(item, Rejection):
                    yield replace(item, rows=_traced_to(rows, batch, positions))
                else:
                    yield with_parents(self._with_kept(rows, batch, kept_as_written, positions), self.keep, run, key)

    def _key(self, batch: pa.RecordBatch) -> Sequence[str]:
        """Members of members go by their outermost parent."""
        if parent_columns(batch):
            return parent_key(batch)
        return self.key or [name for name in self.keep if name.lower() == "id"]

    def _with_lines(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Parents are told apart by their lines, so those that have none, like the rows of a query, are counted."""
        if not lines_of(batch).null_count or parent_columns(batch):
            return batch
        first, self._untraced = self._untraced + 1, self._untraced + batch.num_rows
        return traced(batch, "", first)

    def _with_columns(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Where the records decide the columns and more are to come, one that a batch lacks is null."""
        for name in dict.fromkeys([self.column, *self.keep]):
            if name not in batch.schema.names:
                if not self._may_lack(batch, name):
                    raise Failure(f'the table has no column "{name}"' + did_you_mean(name, batch.schema.names, '"'))
                batch = batch.append_column(name, pa.nulls(len(batch)))
        return batch

    def _may_lack(self, batch: pa.RecordBatch, name: str) -> bool:
        lists = [each.name for each in batch.schema if is_list(each.type) or each.type == JSON]
        if name == self.column and get_close_matches(name.lower(), [each.lower() for each in lists], cutoff=_ALIKE):
            return False
        return self.endless or (self.only_new and (not batch.num_rows or bool(read_from_json(batch))))

    def _typed_lists(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        if pa.types.is_map(values.type):
            return values.view(pa.list_(values.type.field(0))), None
        if is_list(values.type):
            return values, None
        if not self.endless and values.type != pa.null():
            raise Failure(f'the column "{self.column}" is {values.type}, and holds no lists')
        return pa.nulls(len(values), pa.list_(pa.null())), values.is_valid()

    def _without_members(
        self, batch: pa.RecordBatch, is_empty: pa.Array, run: int, key: Sequence[str]
    ) -> pa.RecordBatch:
        kept = batch.select(self.keep).replace_schema_metadata(None)
        if (outer := empty_parents(batch)) is not None:
            # A list that has no members has none of their lists either.
            parents = outer.select([name for name in self.keep if name in outer.schema.names])
        else:
            parents = with_parents(
                _traced_to(kept.filter(is_empty), batch, pc.indices_nonzero(is_empty)), self.keep, run, key
            )
        return with_empty_parents(traced(kept[:0], source_of(batch), 1), parents)

    def _name_of_scalars(self) -> str:
        declared = self.columns.columns if self.columns else ()
        return declared[0].keys[0] if len(declared) == 1 else self.column

    def _of_json(self, members: pa.Array, first: int) -> Iterator[Any]:
        """Their lines are their positions among all members."""
        key = json.dumps(self._name_of_scalars(), ensure_ascii=False)
        null = f"{{{key}:null}}" if self.columns else "{}"
        records = pc.coalesce(starting(members, OBJECT), concatenate(f"{{{key}:", members, "}"), null)
        block = Block.starting_at(first, joined(records), len(members))
        return tabulator_for(self.columns, self.new_columns).batches(f'the list "{self.column}"', block)

    def _of_typed(self, members: pa.Array) -> pa.RecordBatch:
        if pa.types.is_struct(members.type):
            return pa.record_batch(members.flatten(), members.type.names)
        return pa.record_batch({self._name_of_scalars(): members})

    def _with_kept(
        self, rows: pa.RecordBatch, batch: pa.RecordBatch, written: pa.RecordBatch, positions: pa.Array
    ) -> pa.RecordBatch:
        self._refuse_clash(rows)
        table = rows
        for index, name in enumerate(self.keep):
            table = table.add_column(index, name, batch[name].take(positions))
        if names := [name for name in self.keep if written[name].type != batch[name].type]:
            own = as_written(rows).select(read_from_json(rows))
            for name in names:
                own = own.append_column(name, written[name].take(positions))
            table = with_records(table, joined(json_lines(own)), own.schema.names)
        return _traced_to(table, batch, positions)

    def _refuse_clash(self, members: pa.RecordBatch) -> None:
        if self.columns and self.new_columns != "add":
            return
        declared = {column.keys[0] for column in self.columns.columns} if self.columns else set()
        if both := [name for name in self.keep if name in members.schema.names and name not in declared]:
            raise Failure(
                f'jvm:keep names {quoted(both)}, which the members of "{self.column}" have too\n  rename theirs in'
                f' jvm:columns, like [ jvm:name "{self.column}_{both[0]}" ; jvm:keyPath "{both[0]}" ]'
            )


def _json_lists(values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
    """The texts in each list, and which values are something else. Text, unlike JSON, has yet to be proved sound."""
    texts = nulled(texts_of(values))
    lists = starting(texts, LIST)
    if values.type != JSON:
        lists = pc.if_else(pa.array(map(_is_sound, lists.to_pylist()), pa.bool_()), lists, None)
    return members_of(lists), pc.and_(texts.is_valid(), lists.is_null())


def _is_sound(text: str | None) -> bool:
    with suppress(ValueError, RecursionError):
        return bool(msgspec.json.decode(text or "", type=msgspec.Raw))
    return False


def _may_be_rewritten(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) or pa.types.is_floating(kind))


def _traced_to(rows: pa.RecordBatch, parents: pa.RecordBatch, positions: pa.Array) -> pa.RecordBatch:
    lines = lines_of(parents)
    return traced(rows, source_of(parents), lines[:0] if lines.null_count else lines.take(positions))
