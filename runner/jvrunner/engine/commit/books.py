"""Receipts and states in SQLite, for a target that has no tables of its own."""

import json
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from jvrunner.engine.commit.receipts import KEPT_RECEIPTS
from jvrunner.engine.commit.state import Changes

if TYPE_CHECKING:
    from sqlite3 import Connection

# Keys and values are JSON, since SQLite's text cannot hold every string.
# At the default level a power cut can bring back the journal, and so undo the last commit.
_TABLES = """
    PRAGMA synchronous = EXTRA;
    BEGIN;
    CREATE TABLE IF NOT EXISTS receipts (
        key TEXT PRIMARY KEY, note TEXT, source TEXT, number INTEGER, UNIQUE (source, number));
    CREATE TABLE IF NOT EXISTS states (name TEXT, key TEXT, value TEXT, PRIMARY KEY (name, key));"""


class Books:
    """It begins a transaction, and makes its tables and the caller's `own_tables` in that. It never commits."""

    def __init__(self, database: "Connection", own_tables: str = "") -> None:
        self._database = database
        database.executescript(_TABLES + own_tables)

    def receipts(self, keys: Collection[str] | None) -> dict[str, str]:
        if keys is None:
            return self._read("SELECT key, note FROM receipts ORDER BY number")
        query = "SELECT key, note FROM receipts WHERE key IN (SELECT value FROM json_each(?))"
        return self._read(query, json.dumps(list(map(json.dumps, keys))))

    def state(self, name: str) -> dict[str, str]:
        return self._read("SELECT key, value FROM states WHERE name = ?", name)

    def has_state(self) -> bool:
        return bool(self._read("SELECT key, value FROM states LIMIT 1"))

    def add(self, source: str, receipts: Mapping[str, str], states: Mapping[str, Changes]) -> None:
        database = self._database
        ((last,),) = database.execute("SELECT coalesce(max(number), 0) FROM receipts WHERE source = ?", [source])
        numbered = enumerate(receipts.items(), last + 1)
        rows = [(json.dumps(key), json.dumps(note), source, number) for number, (key, note) in numbered]
        database.executemany("REPLACE INTO receipts VALUES (?, ?, ?, ?)", rows)
        database.execute("DELETE FROM receipts WHERE source = ? AND number <= ?", [source, last - KEPT_RECEIPTS])
        for name, changes in states.items():
            values = ((name, json.dumps(key), json.dumps(value)) for key, value in changes.items() if value is not None)
            database.executemany("REPLACE INTO states VALUES (?, ?, ?)", values)
            gone = ((name, json.dumps(key)) for key, value in changes.items() if value is None)
            database.executemany("DELETE FROM states WHERE name = ? AND key = ?", gone)

    def clear(self) -> None:
        for table in ("receipts", "states"):
            self._database.execute(f"DELETE FROM {table}")

    def _read(self, query: str, *parameters: str) -> dict[str, str]:
        return {json.loads(key): json.loads(value) for key, value in self._database.execute(query, parameters)}
