"""Reads a loader's input, rejects the rows that no table could hold, and stages the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Processor, Rejection, did_you_mean
from jvrunner.rows import empty_parents, select
from jvrunner.storing.incoming import aligned, require_table, unaligned
from jvrunner.storing.types import storable
from jvrunner_processors.loaders.database.load import Load, Settings
from jvrunner_processors.loaders.database.rows import untyped_where_emptied
from jvrunner_processors.loaders.database.target import Database

_FIRST_DAY, _END_DAY = -719_162, 2_932_897
"""The years 1 to 9999, in days since 1970."""
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400_000, "us": 86_400_000_000}


@dataclass
class DatabaseLoader(Processor):
    table: str
    mode: str | None
    key: list[str] | None
    replace_by: list[str] | None
    new_columns: str | None

    async def load(self, database: Database[Any], schema: str | None = None) -> None:
        mode = self.mode or self._default_mode()
        settings = Settings(
            loader=self.get_name(),
            schema=schema,
            table=self.table,
            mode=mode,
            key=tuple(dict.fromkeys(self.key or ())),
            replace_by=tuple(dict.fromkeys(self.replace_by or ())),
            new_columns=self.new_columns,
            is_stream=self.is_endless(),
            gets_only_new_rows=self.gets_only_new_rows(),
            lacks_mode=mode == "append" and not self.mode and not self.replace_by,
        )
        load, arrived = database.register(settings), False
        read = unaligned if self.is_endless() else aligned
        async for batches in read(self.get_reader()):
            for rejection in await database.call(_stage, database, load, batches):
                await self.reject(rejection.rows, rejection.reason, column=rejection.column)
            arrived = True
        require_table(self, arrived)

    def _default_mode(self) -> str:
        if self.key:
            return "upsert"
        return "append" if self.replace_by or self.is_endless() or self.gets_only_new_rows() else "replace"


def _stage(database: Database[Any], load: Load, batches: list[pa.RecordBatch]) -> list[Rejection]:
    rejections: list[Rejection] = []
    staged: list[pa.RecordBatch] = []
    for given in batches:
        if (parents := empty_parents(given)) is not None and load.settings.mode != "replace":
            # Such a batch may lack the columns of the members, so it must not shape a new table.
            database.stage(load, staged)
            staged = []
            _stage_empty_parents(database, load, parents)
            continue
        rows, altered = storable(_screened(database, load.settings, given, rejections), database.stored_type)
        rejections += altered
        if not {*load.settings.key, *load.settings.replace_by} <= set(rows.schema.names):
            continue
        if not load.settings.is_stream or rows.num_rows == given.num_rows:
            staged.append(rows)
        elif rows.num_rows:
            staged.append(untyped_where_emptied(given, rows))
    database.stage(load, staged)
    return rejections


def _stage_empty_parents(database: Database[Any], load: Load, parents: pa.RecordBatch) -> None:
    """No stored row can have a value that no table could hold, so such a parent has none to lose."""
    names = load.settings.replace_by
    if not names or not set(names) <= set(parents.schema.names):
        return
    # The other columns tell which parent it is a version of, but a flaw in them must not save its old rows.
    for columns in dict.fromkeys([names, tuple(parents.schema.names)]):
        holdable = _screened(database, replace(load.settings, key=()), parents.select(list(columns)), [])
        groups, _ = storable(holdable, database.stored_type)
        if groups.num_rows:
            load.empty_parents.append(groups)


def _screened(
    database: Database[Any], settings: Settings, batch: pa.RecordBatch, rejections: list[Rejection]
) -> pa.RecordBatch:
    wanted = None
    for name, unfit, reason in _unfit(database, settings, batch):
        if not unfit.true_count:
            continue
        newly = unfit.fill_null(False) if wanted is None else pc.and_(wanted, unfit.fill_null(False))
        if newly.true_count:
            rejections.append(Rejection(select(batch, newly), reason, name))
            wanted = pc.invert(newly) if wanted is None else pc.and_not(wanted, newly)
    return batch if wanted is None else select(batch, wanted)


def _unfit(database: Database[Any], settings: Settings, batch: pa.RecordBatch) -> Iterator[tuple[str, pa.Array, str]]:
    names = batch.schema.names
    for role, needed in (("key", settings.key), ("replaceBy", settings.replace_by)):
        for name in (name for name in needed if name not in names):
            if not settings.is_stream:
                raise Failure(f'jvm:{role} names "{name}", which the table lacks' + did_you_mean(name, names, '"'))
            part = "the key" if role == "key" else "jvm:replaceBy"
            yield name, pa.repeat(True, batch.num_rows), f"is part of {part}, and missing"
    for name in settings.key:
        if name in names and batch[name].null_count:
            # To a database no null equals another, so each run would add such a row again.
            yield name, batch[name].is_null(), "is part of the key, and null"
    for name, values in zip(names, batch.columns, strict=True):
        if found := database.unfit(values) or _beyond_the_calendar(values):
            yield name, *found


def _beyond_the_calendar(values: pa.Array) -> tuple[pa.Array, str] | None:
    """Dates travel as text, and ISO 8601 has four digits for the year."""
    if pa.types.is_date32(values.type):
        ticks, a_day = values.view(pa.int32()), 1
    elif pa.types.is_timestamp(values.type) and values.type.unit in _TICKS_A_DAY:
        ticks, a_day = values.view(pa.int64()), _TICKS_A_DAY[values.type.unit]
    else:
        return None
    beyond = pc.or_(pc.less(ticks, _FIRST_DAY * a_day), pc.greater_equal(ticks, _END_DAY * a_day))
    return beyond, "is not in the years 1 to 9999"
