"""What the loaders of databases have in common: rows go to a staging table, and from there in one transaction."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from jvrunner import Failure, Processor, Target, did_you_mean, quoted
from jvrunner.rows import as_text, select
from jvrunner.storing.incoming import aligned, require_table
from jvrunner.values.arrays import as_base, base_of

BUSY_SECONDS = 60
RECEIPTS = "_jvrunner_receipts"
KEPT_RECEIPTS = 100_000


@dataclass(eq=False)
class Load:
    """One loader's part of a transaction."""

    loader: str
    table: str
    mode: str
    key: Sequence[str]
    schema: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The SQL type of each. Empty while nothing is staged."""
    rows: int = 0

    def definitions(self) -> str:
        return ", ".join(f"{sql_name(name)} {kind}" for name, kind in self.columns.items())

    def on_conflict(self) -> str:
        updates = ", ".join(f"{sql_name(c)} = excluded.{sql_name(c)}" for c in self.columns if c not in self.key)
        return f"ON CONFLICT ({sql_names(self.key)}) DO " + (f"UPDATE SET {updates}" if updates else "NOTHING")

    def key_index(self) -> str:
        """A name for the unique index on the key that no other table's has."""
        digest = hashlib.sha256(repr((self.table, tuple(self.key))).encode()).hexdigest()[:8]
        return sql_name(f"{self.table[:12]}_key_{digest}")


class Database(Target):
    shared = True
    takes_streams = True
    keeps_receipts = True

    def __init__(self) -> None:
        self.loads: list[Load] = []

    def stage(self, load: Load, table: pa.Table) -> None:
        raise NotImplementedError

    def receipts(self) -> Iterable[str]:
        raise NotImplementedError

    def stored_receipts(self, keys: Collection[str] | None = None) -> Mapping[str, str]:
        return {key: "" for key in self.receipts() if keys is None or key in keys}

    def staged(self) -> list[Load]:
        """Where several loaders fill one table, one that replaces goes first, and the others add to it."""
        return sorted(
            (load for load in self.loads if load.columns), key=lambda load: (load.mode != "replace", load.loader)
        )

    def scope(self) -> str:
        """What receipts are kept under, since other pipelines may load other tables here."""
        return repr(sorted({(load.schema or "", load.table) for load in self.loads}))

    def forget(self) -> None:
        for load in self.loads:
            load.columns, load.rows = {}, 0


async def load_database(
    loader: Processor,
    database: Database,
    table: str,
    mode: str | None,
    key: list[str] | None,
    schema: str | None = None,
) -> None:
    mode = mode or ("upsert" if key else "append" if loader.is_endless() else "replace")
    database.loads.append(load := Load(loader.get_name(), table, mode, key or (), schema))
    async for batches in aligned(loader.get_reader()):
        batches = [await _with_keys(loader, batch, load.key) for batch in batches] if key else batches
        await database.call(database.stage, load, pa.Table.from_batches(batches))
    require_table(loader, bool(load.columns))


async def _with_keys(loader: Processor, batch: pa.RecordBatch, key: Sequence[str]) -> pa.RecordBatch:
    """To a database no null equals another, so each run would add such a row again."""
    for name in key:
        if name not in batch.schema.names:
            raise Failure(
                f'jvm:key names "{name}", which the table lacks' + did_you_mean(name, batch.schema.names, '"')
            )
        if batch[name].null_count:
            await loader.reject(select(batch, batch[name].is_null()), "is part of the key, and null", column=name)
            batch = select(batch, batch[name].is_valid())
    return batch


def storable(table: pa.Table, bases: Iterable[str]) -> tuple[pa.Table, list[str]]:
    """The table in the built-in types that a database has, and which each column got. All else becomes text."""
    columns, kinds = [], []
    for name, column in zip(table.schema.names, table.columns, strict=True):
        base = base_of(column.type) or "binary" * ("binary" in str(column.type) and not pa.types.is_nested(column.type))
        try:
            if base == "binary":
                chunks = [chunk.cast(pa.binary()) for chunk in column.chunks]
            else:
                chunks = [as_base(chunk, base) if base in bases else as_text(chunk) for chunk in column.chunks]
        except pa.ArrowInvalid:
            raise Failure(f'the column "{name}" has an integer that does not fit 64 bits') from None
        columns.append(pa.chunked_array(chunks))
        kinds.append(base if base in (*bases, "binary") else "text")
    return pa.table(columns, names=[f"c{index}" for index in range(len(columns))]), kinds


def require_fit(load: Load, existing: Mapping[str, str], clashes: Iterable[str]) -> None:
    """Before rows are added to a table that has the `existing` columns."""
    if lacking := [name for name in load.columns if name not in existing]:
        raise Failure(f'the table "{load.table}" has no column {quoted(lacking)}; add it, or use jvm:mode "replace"')
    for name in clashes:
        kinds = f"{existing[name]} there, which would alter these values of {load.columns[name]}"
        raise Failure(f'the column "{name}" of the table "{load.table}" is {kinds}')


def sql_name(name: str) -> str:
    if "\0" in name:
        raise Failure(f"a database cannot have the name {name!r}")
    return '"' + name.replace('"', '""') + '"'


def sql_names(names: Iterable[str]) -> str:
    return ", ".join(map(sql_name, names))
