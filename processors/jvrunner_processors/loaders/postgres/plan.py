"""What storing rows of one schema in one table comes to."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from jvrunner_processors.loaders.database.sql import sql_name
from jvrunner_processors.loaders.postgres.catalog import Layout, PostgresColumn, Reference
from jvrunner_processors.loaders.postgres.references import KeptRows, has_child
from jvrunner_processors.loaders.postgres.types import has_one_reading, proof, takes_as_it_is


@dataclass(frozen=True)
class Check:
    """A condition that a row must not make false, and that the table would not check at once, or at all."""

    condition: str
    """In it the text of the row's first value is `c0`, and so on."""
    indices: Sequence[int]
    reason: str


@dataclass(frozen=True)
class Plan:
    table: str
    layout: Layout
    schema: pa.Schema
    columns: Sequence[PostgresColumn]
    checks: Sequence[Check]
    key: Sequence[str]
    kept: KeptRows | None
    is_rewritten: bool

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def has_same_types(self) -> bool:
        return all(map(takes_as_it_is, self.columns, self.schema.types))

    @property
    def counts_rows(self) -> bool:
        """A trigger that passes rows on to the table's heirs makes it seem that none was stored."""
        return not (self.layout.has_heirs and self.layout.has_triggers)


def value_checks(schema: pa.Schema, columns: Sequence[PostgresColumn]) -> Iterator[Check]:
    for index, (kind, column) in enumerate(zip(schema.types, columns, strict=True)):
        if condition := has_one_reading(kind, column, f"c{index}"):
            yield Check(condition, [index], "has no single reading as a date or time; write it as 2024-01-31 09:00")
        if condition := proof(kind, column, f"c{index}"):
            yield Check(condition, [index], f"would be altered by the column's type, {column.declared}")


def parent_checks(columns: Sequence[PostgresColumn], missing: Mapping[Reference, str]) -> Iterator[Check]:
    """`missing` has, for a foreign key, an SQL array of the values for which no parent has come."""
    names = [column.name for column in columns]
    for reference, values in missing.items():
        if set(reference.columns) <= set(names):
            indices = [names.index(name) for name in reference.columns]
            row = ", ".join(f"c{index}::{columns[index].declared}" for index in indices)
            yield Check(f"ROW({row})::text != ALL ({values})", indices, f"refers to no row of {reference.parent}")


def child_checks(columns: Sequence[PostgresColumn], key: Sequence[str], to_it: Sequence[Reference]) -> Iterator[Check]:
    """An upsert may not change a value that others refer to, even where their foreign key would follow it."""
    places = {column.name: index for index, column in enumerate(columns)}
    for reference in to_it:
        changing = [name for name in reference.parent_columns if name in places and name not in key]
        if not changing or not reference.follows_updates:
            continue
        indices = [places[name] for name in (*changing, *key)]
        values = ", ".join(f"c{index}::{columns[index].declared} AS c{index}" for index in indices)
        has_key = " AND ".join(f"parent.{sql_name(name)} = fresh.c{places[name]}" for name in key)
        differs = " OR ".join(f"parent.{sql_name(name)} IS DISTINCT FROM fresh.c{places[name]}" for name in changing)
        condition = f"""NOT EXISTS (SELECT FROM (SELECT {values}) AS fresh, {reference.parent} AS parent
            WHERE {has_key} AND ({differs}) AND {has_child(reference)})"""
        yield Check(condition, indices, f"changes what the table {reference.child} refers to")
