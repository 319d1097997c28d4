"""Tells a server that is frozen from one that is at work, which no timeout can."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

PATIENCE_SECONDS = 30.0


class Watchdog:
    """Once a call has waited for long, it asks over a second connection whether anybody is working on it."""

    def __init__(self, conninfo: str, give_up: Callable[[], None]) -> None:
        self._conninfo, self._give_up = conninfo, give_up
        self.backend: int | None = None
        """The process that serves the open transaction."""
        self._since: float | None = None
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        if not self._thread:
            self._thread = threading.Thread(target=self._watch, name="PostgreSQL watchdog", daemon=True)
            self._thread.start()
        self._since = time.monotonic()
        try:
            yield
        finally:
            self._since = None

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(PATIENCE_SECONDS / 3):
            since = self._since
            is_overdue = since is not None and time.monotonic() - since > PATIENCE_SECONDS
            if is_overdue and self._is_frozen() and self._since == since:
                self._give_up()

    def _is_frozen(self) -> bool:
        if self.backend is None:
            return True  # BEGIN is no work.
        at_work = """SELECT FROM pg_stat_activity WHERE pid = %s
            AND (state NOT LIKE 'idle%%' OR state_change > now() - make_interval(secs => %s))"""
        try:
            with psycopg.connect(self._conninfo, autocommit=True) as connection:
                return connection.execute(at_work, [self.backend, PATIENCE_SECONDS]).rowcount == 0
        except psycopg.errors.ConnectionTimeout:
            return True
        except psycopg.Error:
            return False  # It has answered, if only that it has no connection to spare.
