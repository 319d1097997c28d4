"""The destinations of the stateful test, each with a way to read it that owes nothing to jvrunner."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass

from deltalake import DeltaTable


@dataclass(frozen=True)
class Row:
    id: int
    amount: int = 1
    text: str = "text"

    def json(self):
        return {"time": "2024-01-01T00:00:00Z", "id": self.id, "amount": self.amount, "text": self.text}


class SQLiteTable:
    def __init__(self, file, table, *, key=False, checked=False):
        self.file, self.table, self.checked = file, table, checked
        self.name = f"{file.name} {table}"
        self.loader = f'jvm:SQLiteLoader ; jvm:file "{file.name}" ; jvm:table "{table}"'
        if key:
            self.loader += ' ; jvm:key "id"'
        if checked:
            self._sql(f"CREATE TABLE {table} (time TEXT, id INTEGER, amount INTEGER CHECK (amount >= 0), text TEXT)")

    def holds(self, row):
        return row.amount >= 0 or not self.checked

    def ids(self):
        if not self.file.exists() or not self._sql(f"SELECT 1 FROM sqlite_master WHERE name = '{self.table}'"):
            return []
        return [number for (number,) in self._sql(f"SELECT id FROM {self.table}")]

    def _sql(self, query):
        with closing(sqlite3.connect(self.file, timeout=30)) as database, database:
            return database.execute(query).fetchall()


class PostgresTable:
    def __init__(self, server, table, *, checked=False):
        self.server, self.table, self.checked = server, table, checked
        self.name = f"PostgreSQL {table}"
        self.loader = f'jvm:PostgresLoader ; {server.properties} ; jvm:table "{table}"'
        if checked:
            server.sql(f"CREATE TABLE {table} (time timestamptz, id int, amount int CHECK (amount >= 0), text text)")

    def holds(self, row):
        return "\0" not in row.text and (row.amount >= 0 or not self.checked)

    def ids(self):
        if not self.server.sql(f"SELECT to_regclass('{self.table}')"):
            return []
        return [int(line) for line in self.server.sql(f"SELECT id FROM {self.table}").split()]


class Measure:
    def __init__(self, lake, measure, *, key=False):
        self.folder, self.name = lake / measure, f"measure {measure}"
        self.loader = (
            f'jvm:DataLakeLoader ; jvm:lake "{lake.name}" ; jvm:measure "{measure}" ; jvm:timestampField "time"'
        )
        if key:
            self.loader += ' ; jvm:key "id"'

    def holds(self, row):
        return True

    def ids(self):
        if not any(self.folder.glob("_delta_log/*.json")):
            return []
        table = DeltaTable(self.folder).to_pyarrow_table(engine="datafusion")
        return table["id"].to_pylist() if table.num_rows else []
