"""The statements that put rows of one schema into a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from jvrunner_processors.loaders.database.rows import Rows
from jvrunner_processors.loaders.database.sql import fold, mentions, sql_name, sql_names
from jvrunner_processors.loaders.duckdb.catalog import Layout
from jvrunner_processors.loaders.duckdb.connection import DuckDBConnection
from jvrunner_processors.loaders.duckdb.types import cast, is_nested


@dataclass(frozen=True)
class Write:
    """Columns go by their folded names. Those of the rows that the table still lacks are left out."""

    connection: DuckDBConnection
    table: str
    beside: Callable[[str], str]
    layout: Layout
    names: Sequence[str]
    """Those of the rows' columns."""
    key: Sequence[str]
    """A row with the key of a stored one updates that."""
    overwrites: bool
    """Whether the other columns of that then get their defaults."""

    @cached_property
    def spellings(self) -> Mapping[str, str]:
        return {fold(name): name for name in self.names}

    def stored_key(self) -> list[str]:
        key = list(map(fold, self.key))
        return key if set(key) <= set(self.layout.columns) else []

    def has_key(self) -> str:
        """Whether the row `stored` has that of the row `given`."""
        return " AND ".join(f"stored.{sql_name(name)} = {self._given[name]}" for name in self.stored_key()) or "false"

    def outcome(self) -> dict[str, str]:
        """What the columns will hold for the row `given`, whose key the row `stored` has unless that is all null."""
        values = self._defaults
        if self.stored_key() and not self.overwrites:
            is_new = f"stored.{sql_name(self.stored_key()[0])} IS NULL"
            values = {name: f"if({is_new}, {value}, stored.{sql_name(name)})" for name, value in values.items()}
        return {**values, **self._given}

    def rewriting(self) -> set[str]:
        """DuckDB updates these columns by deleting the row and adding it again, which a foreign key to it forbids."""
        indexed = " ".join(self.layout.indexed)
        columns = self.layout.columns.items()
        return {name for name, column in columns if mentions(indexed, column.name) or is_nested(column.declared)}

    def run(self, rows: Rows) -> None:
        self.connection.offer(rows)
        insert = f"INSERT INTO {self.table} ({sql_names(self._given)}) SELECT {', '.join(self._given.values())}"
        if not self.key:
            self.connection.execute(f"{insert} FROM given")
            return
        key = ", ".join(self._given[name] for name in self.stored_key())
        latest = f"(FROM given WHERE number IN (SELECT max(number) FROM given GROUP BY {key})) AS given"
        values = {**self._defaults, **self._given} if self.overwrites else self._given
        changes = {name: value for name, value in values.items() if name not in self.stored_key()}
        rewriting = self.rewriting() if self.layout.references else set()
        self._update({name: value for name, value in changes.items() if name not in rewriting}, latest, "true")
        rewritten = {name: value for name, value in changes.items() if name in rewriting}
        differs = " OR ".join(f"stored.{sql_name(name)} IS DISTINCT FROM {value}" for name, value in rewritten.items())
        self._update(rewritten, latest, differs)
        self.connection.execute(
            f"{insert} FROM {latest} ANTI JOIN {self.table} AS stored ON {self.has_key()} ORDER BY given.number"
        )

    def _update(self, changes: Mapping[str, str], source: str, condition: str) -> None:
        if changes:
            assignments = ", ".join(f"{sql_name(name)} = {value}" for name, value in changes.items())
            rows = f"FROM {source} WHERE {self.has_key()} AND ({condition})"
            self.connection.execute(f"UPDATE {self.table} AS stored SET {assignments} {rows}")

    @cached_property
    def _given(self) -> dict[str, str]:
        columns = (self.layout.columns.get(fold(name)) for name in self.names)
        return {fold(each.name): cast(f"given.c{index}", each.declared) for index, each in enumerate(columns) if each}

    @cached_property
    def _defaults(self) -> dict[str, str]:
        """Of the columns that the rows lack, but for sequences: asking one for its value would use that up."""
        return {
            name: f"CAST({column.default or 'NULL'} AS {column.declared})"
            for name, column in self.layout.columns.items()
            if name not in self._given and not column.is_generated and not mentions(column.default or "", "nextval")
        }
