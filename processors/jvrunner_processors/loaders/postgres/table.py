"""A table of PostgreSQL."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial

import pyarrow as pa

from jvrunner import Failure
from jvrunner_processors.loaders.database.filling import fill
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.sifting import Inserter, SiftingTable
from jvrunner_processors.loaders.database.sql import Refused, sql_name, sql_names
from jvrunner_processors.loaders.database.table import ALL_ROWS, UNTYPED, Column
from jvrunner_processors.loaders.postgres import altering, catalog, effects
from jvrunner_processors.loaders.postgres.catalog import PostgresColumn
from jvrunner_processors.loaders.postgres.deleting import Deletion, refuse_heirs
from jvrunner_processors.loaders.postgres.inserter import PostgresInserter
from jvrunner_processors.loaders.postgres.plan import Plan, child_checks, parent_checks, value_checks
from jvrunner_processors.loaders.postgres.receipts import first_format_receipts
from jvrunner_processors.loaders.postgres.references import KeptRows
from jvrunner_processors.loaders.postgres.session import Session
from jvrunner_processors.loaders.postgres.types import is_own_type, takes_as_it_is, type_for

_log = logging.getLogger("jvrunner")


class PostgresTable(SiftingTable):
    most_columns = altering.MOST_COLUMNS
    connection: Session

    def __init__(self, session: Session, server: str, address: str, schema: str, loads: Sequence[Load]) -> None:
        self._server, self._address, self._schema = server, address, schema
        name = loads[0].settings.table
        super().__init__(session, name, self.beside(name), loads)
        self.before_lookup: Callable[[], None] = lambda: None
        self.missing_parents: dict[catalog.Reference, str] = {}
        self.kept: KeptRows | None = None
        self._left_behind: set[str] = set()
        self.is_new = False
        self.is_rewritten = False
        """Whether it has been given new, empty storage in this transaction."""

    def __str__(self) -> str:
        return f'table "{self.name}" in {self._address}'

    def identity(self) -> str:
        return f"{self._server}/{self.sql}"

    def stored_receipts(self, keys: Collection[str] | None = None) -> Mapping[str, str]:
        if keys:
            self.before_lookup()
        return super().stored_receipts(keys)

    @cached_property
    def layout(self) -> catalog.Layout:
        return catalog.read_layout(self.connection, self.sql)

    @cached_property
    def _spellings(self) -> Mapping[str, str]:
        """For each name in the rows that differs only in case from one column, which no other name could mean."""
        given = {name for load in self.staged() for schema in load.schemas for name in schema.names}
        rivals = Counter(name.lower() for name in (*given, *self.layout.columns))
        stored = {name.lower(): name for name in self.layout.columns if name not in given}
        return {name: stored[name.lower()] for name in given if name.lower() in stored and rivals[name.lower()] == 2}

    def fold(self, name: str) -> str:
        return self._spellings.get(name, name)

    def forget_layout(self) -> None:
        super().forget_layout()
        self.__dict__.pop("_spellings", None)

    def references(self) -> list[catalog.Reference]:
        """The foreign keys from it and to it, which the server enforces by triggers."""
        may_have_some = self.layout.has_triggers or self.layout.kind == "p"
        return catalog.read_references(self.connection, self.layout.oid) if may_have_some else []

    def exists(self) -> bool:
        return bool(self.layout.oid)

    def json_columns(self, names: Collection[str]) -> list[str]:
        columns = {name: self.column(name) for name in names} if self.exists() else {}
        return [
            name
            for name, column in columns.items()
            if isinstance(column, PostgresColumn) and column.base in ("json", "jsonb") and not column.is_array
        ]

    def columns(self) -> Mapping[str, Column]:
        return self.layout.columns

    def parents(self) -> Collection[str]:
        return [reference.parent for reference in self.references() if reference.child == self.sql]

    def is_plain(self, wanted: Mapping[str, str]) -> bool:
        own_types = all(
            is_own_type(each.type) or each.type == wanted.get(name) for name, each in self.columns().items()
        )
        is_simple = self.layout.kind == "r" and not self.layout.has_policies
        return own_types and is_simple and not catalog.built_on(self.connection, self.layout.oid)

    def plain_columns(self) -> Collection[str]:
        if self.layout.kind != "r" or self.layout.has_heirs:
            return ()
        built_on = catalog.built_on(self.connection, self.layout.oid)
        return [name for name, column in self.columns().items() if is_own_type(column.type) and name not in built_on]

    def depends_on_order(self) -> bool:
        return self.kept is not None or self.sql in self.parents()

    def is_readable(self) -> bool:
        return bool(self.connection.execute("SELECT has_table_privilege($1, 'SELECT')", [self.sql])[0][0])

    def type_for(self, kind: pa.DataType) -> str:
        return type_for(kind)

    def problem_with_name(self, name: str) -> str | None:
        return altering.problem_with_column_name(self.connection, name)

    def room_for_columns(self) -> int:
        return self.most_columns - self.layout.used_numbers if self.layout.kind in "rp" else 0

    def awaits_type(self, column: Column) -> bool:
        return column.type == UNTYPED

    def extend(self, types: Mapping[str, str]) -> None:
        if not self.exists():
            altering.create(self.connection, self.sql, types)
            self.is_new = True
            self.forget_layout()
            return
        waiting = [name for name in types if name in self.columns()]
        free = [name for name in waiting if types[name] != "text" and self._can_be_made_anew(name, len(types))]
        for name in set(waiting) - set(free):
            self.connection.execute(f"COMMENT ON COLUMN {self.sql}.{sql_name(name)} IS NULL")
        added = {name: kind for name, kind in types.items() if name in free or name not in waiting}
        altering.change_columns(self.connection, self.sql, free, added)
        self.forget_layout()

    def rebuild(self, types: Mapping[str, str]) -> None:
        altering.rebuild(self.connection, self.sql, self.layout, types)
        self.forget_layout()
        self.is_rewritten = True

    def drop_columns(self, names: Collection[str]) -> None:
        altering.change_columns(self.connection, self.sql, names, {})
        self.forget_layout()

    def delete_rows(self) -> None:
        deletion, outgoing = self._deletion(), self.outgoing or ALL_ROWS
        self.kept = deletion.keep_rows(outgoing, self._references_to_it())
        if self.kept:
            return
        if outgoing == ALL_ROWS:
            self.is_rewritten = deletion.delete_all()
        else:
            deletion.delete(outgoing)

    def free_unique_values(self) -> bool:
        if self.kept:
            self._deletion().free_unique_values(self.kept)
        return self.kept is not None

    def delete_kept_rows(self, rejection: str | None) -> None:
        """Those that no new row has overwritten."""
        if self.kept:
            self.kept.require_unreferenced(self.connection, rejection)
            self._deletion().delete(self.kept.is_old("parent"))

    def store_apart(self, load: Load) -> str:
        named = replace(load.settings, table=self.name_apart(load))
        apart = PostgresTable(self.connection, self._server, self._address, "pg_temp", [Load(named)])
        columns = sql_names(load.schemas[0].names)
        self.connection.execute(
            f"CREATE TEMPORARY TABLE {apart.sql} ON COMMIT DROP AS SELECT {columns} FROM {self.sql} WITH NO DATA"
        )
        fill(apart, load)
        self.connection.execute(f"ANALYZE {apart.sql}")
        return apart.sql

    def index(self, names: Sequence[str], *, unique: bool = False) -> None:
        kind = "UNIQUE INDEX" if unique else "INDEX"
        self.connection.execute(f"CREATE {kind} {self.key_index(names)} ON {self.sql} ({sql_names(names)})")

    def advance_sequences(self) -> None:
        given = self.staged_columns()
        for name, column in self.layout.columns.items():
            if column.sequence and name in given:
                advance = partial(altering.advance_sequence, self.connection, self.sql, name, column.sequence)
                if not self.connection.succeeds(advance) and name not in self._left_behind:
                    self._left_behind.add(name)
                    _log.warning('the sequence %s could not be moved past the values of "%s"', column.sequence, name)

    def leaving_followers_alone(self) -> AbstractContextManager[None]:
        """For the foreign keys whose rows the role cannot see, so that no check can reject the row at fault."""
        keys = [list(map(self.fold, load.settings.key)) for load in self.staged() if load.settings.key]
        if self.kept:
            keys.append(list(self.kept.key))
        oid, followers = self.layout.oid, []
        if self.layout.may_affect_others:
            followers = [table for key in keys for table in effects.followers(self.connection, oid, key)]

        def failure(table: str) -> Failure:
            return Failure(
                f'updating the table "{self.name}" would change rows of the table {table}, which refer to it'
            )

        return effects.leaving_alone(self.connection, followers, failure)

    def takes_in_bulk(self, load: Load) -> bool:
        """A load that fails is done again by the chunk, so a large one is tried only where no row is likely to."""
        if self._is_first_after_rewrite(load):
            return True
        # One statement for all rows could take longer than the role is allowed to.
        if not load.is_bulk or self.connection.execute("SHOW statement_timeout") != [("0",)]:
            return False
        if not self.exists():
            return True
        if load.settings.key:
            return False
        columns = self.layout.columns
        fits = all(each.name in columns and takes_as_it_is(columns[each.name], each.type) for each in load.schemas[0])
        return fits and self.is_plain({each.name: type_for(each.type) for each in load.schemas[0]})

    def inserter(self, load: Load, schema: pa.Schema, key: Sequence[str]) -> Inserter:
        key = [self.fold(name) for name in key]
        has_arbiter = bool(key) and self._index_key(key)
        columns = [self.layout.columns[self.fold(name)] for name in schema.names]
        checks = [*value_checks(schema, columns), *parent_checks(columns, self.missing_parents)]
        if key:
            checks += child_checks(columns, key, self._references_to_it())
        plan = Plan(self.sql, self.layout, schema, columns, checks, key, self.kept, self._is_first_after_rewrite(load))
        return PostgresInserter(self.connection, plan, load, has_arbiter=has_arbiter, is_new=self.is_new)

    def beside(self, name: str) -> str:
        return f"{sql_name(self._schema)}.{sql_name(name)}"

    def has_beside(self, name: str) -> bool:
        """One that the role may not read does not count, so that it stops no load which needs no receipts."""
        query = "SELECT has_table_privilege(to_regclass($1), 'SELECT')"
        return bool(self.connection.execute(query, [self.beside(name)])[0][0])

    def incarnation(self) -> str:
        return str(self.layout.oid)

    def first_format_receipts(self) -> list[str]:
        return first_format_receipts(self.connection, self._schema, self.name)

    def _is_first_after_rewrite(self, load: Load) -> bool:
        return self.is_rewritten and load is self.staged()[0]

    def _references_to_it(self) -> list[catalog.Reference]:
        return [reference for reference in self.references() if reference.parent == self.sql]

    def _deletion(self) -> Deletion:
        return Deletion(self.connection, self, self.layout)

    def _can_be_made_anew(self, name: str, new_columns: int) -> bool:
        if name not in self.plain_columns() or self.room_for_columns() < new_columns:
            return False
        self.connection.execute(f"LOCK TABLE {self.sql}")
        return not self.connection.execute(f"SELECT 1 FROM {self.sql} WHERE {sql_name(name)} IS NOT NULL LIMIT 1")

    def _index_key(self, key: Sequence[str]) -> bool:
        """Returns whether ON CONFLICT can use the index."""
        refuse_heirs(self.connection, self.name, self.layout)
        if self.layout.kind not in "rp":
            return False
        is_immediate = catalog.unique_keys(self.connection, self.layout.oid).get(frozenset(key))
        if is_immediate is None:
            try:
                self.index(key, unique=True)
            except Refused as error:
                raise Failure(f'the table "{self.name}" cannot get a unique index on its jvm:key: {error}') from None
        return is_immediate is not False and not self.layout.has_rules
