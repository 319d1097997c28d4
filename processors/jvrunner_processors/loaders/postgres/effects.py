"""What a change to a table does to others. The server's own counts show it, whatever hides the rows from the role."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from jvrunner import Failure
from jvrunner_processors.loaders.postgres.catalog import column_names
from jvrunner_processors.loaders.postgres.session import Session

_ON_DELETE = 8
"""A bit of `pg_trigger.tgtype`."""


def deleting_has_unseen_effects(session: Session, oid: int) -> bool:
    """Whether it fires a trigger or a rule, or meets a foreign key whose rows a query on the table would miss."""
    query = f"""WITH RECURSIVE {_own(oid)} SELECT
        EXISTS (SELECT FROM pg_trigger JOIN own ON id = tgrelid WHERE NOT tgisinternal AND tgtype & {_ON_DELETE} > 0)
        OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = {oid} AND ev_type = '4')
        OR EXISTS (SELECT FROM pg_constraint JOIN own ON id = confrelid
            WHERE conparentid = 0 AND id != {oid} OR row_security_active(conrelid))"""
    return bool(session.execute(query)[0][0])


def other_tables(session: Session, oid: int) -> list[int]:
    """All but those that hold its rows. A table that a view reads still counts if a foreign key acts on it."""
    query = f"""WITH RECURSIVE {_own(oid)} SELECT oid FROM pg_class
        WHERE relkind = 'r' AND relpersistence != 't' AND relnamespace != 'pg_catalog'::regnamespace AND (
            oid NOT IN (TABLE own) OR oid IN (SELECT conrelid FROM {_foreign_keys("confdeltype")}))"""
    return [other for (other,) in session.execute(query)]


def followers(session: Session, oid: int, key: Collection[str]) -> list[int]:
    """The tables whose rows a foreign key changes when a row is updated by `key`."""
    query = f"""WITH RECURSIVE {_own(oid)}
        SELECT conrelid, {column_names("confrelid", "confkey")} FROM {_foreign_keys("confupdtype")}"""
    return [child for child, columns in session.execute(query) if not set(columns) <= set(key)]


@contextmanager
def leaving_alone(session: Session, tables: list[int], failure: Callable[[str], Failure]) -> Iterator[None]:
    """Raises the `failure` for one of `tables` in which rows were updated or deleted meanwhile."""
    if not tables:
        yield
        return
    if session.execute("SHOW track_counts") != [("on",)]:
        raise Failure("the server's track_counts is off, so nothing would show whether the load changes other tables")
    # TRUNCATE is not counted, but leaves its lock.
    query = f"""SELECT id::regclass::text, pg_stat_get_xact_tuples_updated(id) + pg_stat_get_xact_tuples_deleted(id),
            id IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock')
        FROM unnest(ARRAY{tables}::oid[]) AS id"""
    before = session.execute(query)
    yield
    for (name, *old), (_, *new) in zip(before, session.execute(query), strict=True):
        if old != new:
            raise failure(name)


def _own(oid: int) -> str:
    """The table with its partitions, or the view with all that it reads."""
    return f"""own (id) AS (SELECT {oid}::oid UNION SELECT part FROM own, LATERAL (
        SELECT inhrelid FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = id AND relispartition
        UNION SELECT refobjid FROM pg_rewrite JOIN pg_depend ON (classid, objid) = (pg_rewrite.tableoid, oid)
            WHERE ev_class = id AND ev_type = '1' AND refclassid = 'pg_class'::regclass) AS parts (part))"""


def _foreign_keys(action: str) -> str:
    """Those by which one of `own` cascades to another table, or sets its values."""
    return f"""pg_constraint JOIN own ON id = confrelid WHERE {action} IN ('c', 'n', 'd')
        AND coalesce(pg_partition_root(conrelid), conrelid) != coalesce(pg_partition_root(id), id)"""
