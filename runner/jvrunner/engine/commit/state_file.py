"""The state of a destination that cannot hold it, in a local SQLite file.

It is written after the commit, so a crash between the two lets that transaction be stored again.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from jvrunner.diagnostics import Failure, shown_path
from jvrunner.engine.commit.books import Books
from jvrunner.engine.commit.state import Changes
from jvrunner.engine.commit.target import Target
from jvrunner.engine.summary import Written


class NoTarget(Target):
    """Stands in where the rows of a stateful processor reach no target, so that its state has a file."""

    shared = True
    takes_streams = True

    def __init__(self, pipeline_file: str) -> None:
        self._pipeline_file = pipeline_file

    def __str__(self) -> str:
        return f"the local state of {self._pipeline_file}"

    def identity(self) -> str:
        return str(self)

    def stage_refresh(self) -> None:
        pass

    def commit(self) -> Iterable[Written]:
        return ()


class StateFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def stored_state(self, name: str) -> Mapping[str, str]:
        if not self._path.exists():
            return {}
        with self._books() as books:
            return books.state(name)

    def create(self) -> None:
        """Before the commit, so that a folder which cannot be written stops that."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._books("PRAGMA user_version = 1"):
            pass

    def store(self, states: Mapping[str, Changes], *, afresh: bool) -> None:
        if not states and not (afresh and self._path.exists()):
            return
        with self._books() as books:
            if afresh:
                books.clear()
            books.add("", {}, states)

    @contextmanager
    def _books(self, first: str = "") -> Iterator[Books]:
        import sqlite3

        try:
            with closing(sqlite3.connect(self._path)) as connection, connection:
                yield Books(connection, first)
        except sqlite3.Error as error:
            raise Failure(f"cannot keep its state in {shown_path(self._path)}: {error}") from None
