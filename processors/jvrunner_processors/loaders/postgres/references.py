"""Foreign keys: the rows that a replace must not delete, and the rows that break a deferred one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from jvrunner import Failure, quoted
from jvrunner_processors.loaders.database.sql import sql_name
from jvrunner_processors.loaders.postgres.catalog import Reference
from jvrunner_processors.loaders.postgres.session import Session


@dataclass(frozen=True)
class KeptRows:
    """Rows that others refer to. Deleting one would fail or cascade, so the new row with its key overwrites it."""

    table: str
    key: Sequence[str]
    places: str
    """A temporary table with the place of each. A row that has been overwritten lies elsewhere."""
    references: Sequence[Reference]

    def is_old(self, row: str) -> str:
        return (
            f"EXISTS (SELECT FROM {self.places} AS kept WHERE (kept.part, kept.place) = ({row}.tableoid, {row}.ctid))"
        )

    def is_overwritten_by(self, values: Mapping[str, str]) -> str:
        """Whether the row `parent` is old, has the key in `values`, and would keep all that others refer to."""
        conditions = [f"parent.{sql_name(name)} = {values[name]}" for name in self.key]
        for reference in self.references:
            if set(reference.parent_columns) != set(self.key):
                same = (f"parent.{sql_name(name)} = {values.get(name, 'NULL')}" for name in reference.parent_columns)
                conditions.append(f"({' AND '.join(same)} OR NOT {_has_child(reference)})")
        return " AND ".join([*conditions, self.is_old("parent")])

    def finish(self, session: Session) -> None:
        """Delete the rows that no new one has overwritten, unless others still refer to them."""
        old_rows = f"FROM {self.table} AS parent WHERE {self.is_old('parent')}"
        for reference in self.references:
            stays = f"NOT {self.is_old('child')}" if reference.child == self.table else "true"
            if session.execute(f"SELECT 1 {old_rows} AND {_has_child(reference, stays)} LIMIT 1"):
                raise Failure(f"{_subject(reference)} that the new data lacks")
        session.execute(f"DELETE {old_rows}")


def keep_referenced(
    session: Session, oid: int, references: Sequence[Reference], new_columns: Collection[str]
) -> KeptRows | None:
    """Empty the parent of `references` but for the rows that are referred to. Does nothing if there are none."""
    table = references[0].parent
    # Or a row could get a child between the look and the delete.
    session.execute(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
    in_use = [
        each
        for each in references
        if each.child != table and session.execute(f"SELECT 1 FROM {table} AS parent WHERE {_has_child(each)} LIMIT 1")
    ]
    if not in_use:
        return None
    for reference in in_use:
        if lacking := [name for name in reference.parent_columns if name not in new_columns]:
            raise Failure(f"{_subject(reference)} by {quoted(lacking)}, which the new rows lack")
    # Where the table refers to itself, a delete could cascade to a row that must stay, so all wait until the end.
    if all(each.child != table for each in references):
        session.execute(f"DELETE FROM {table} AS parent WHERE NOT {' AND NOT '.join(map(_has_child, in_use))}")
    places = f"pg_temp.jvrunner_kept_{oid}"
    session.execute(
        f"""CREATE TEMPORARY TABLE {places} ON COMMIT DROP AS SELECT tableoid AS part, ctid AS place FROM {table};
        CREATE INDEX ON {places} (place); ANALYZE {places}"""
    )
    return KeptRows(table, in_use[0].parent_columns, places, references)


def missing_parents(session: Session, reference: Reference) -> list[str]:
    """The values of a foreign key for which there is no parent, each as the text of a row."""
    values = f"ROW({', '.join(f'child.{sql_name(name)}' for name in reference.columns)})"
    query = f"""SELECT DISTINCT {values}::text FROM {reference.child} AS child WHERE {values} IS NOT NULL
        AND NOT EXISTS (SELECT FROM {reference.parent} AS parent WHERE {_matches(reference)})"""
    return [value for (value,) in session.execute(query)]


def _has_child(reference: Reference, condition: str = "true") -> str:
    return f"EXISTS (SELECT FROM {reference.child} AS child WHERE {_matches(reference)} AND {condition})"


def _matches(reference: Reference) -> str:
    pairs = zip(reference.columns, reference.parent_columns, strict=True)
    return " AND ".join(f"child.{sql_name(ours)} = parent.{sql_name(theirs)}" for ours, theirs in pairs)


def _subject(reference: Reference) -> str:
    return f"rows of the table {reference.child} refer to rows of {reference.parent}"
