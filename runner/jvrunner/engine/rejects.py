"""Rows that cannot be used are counted and kept, never just dropped."""

import asyncio
import logging
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jvrunner.channels.messages import is_batch
from jvrunner.channels.text import as_json
from jvrunner.secrets import Secrets

_EXAMPLES = 3
_NEWEST_EXAMPLES = 5
_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Rejection:
    """The rows of a record batch, or any one message, with why it was refused.

    `reason` and `column` are each a string, or an array with one for each row. `value` is an array of the
    offending values, and by default the named column. Pick rows with `jvrunner.rows.select` to keep their lines.
    """

    rows: Any
    reason: Any
    column: Any = None
    value: Any = None
    processor: str = ""
    """For a target that several loaders share: the name of the one whose rows these are."""

    def select(self, wanted: Any) -> "Rejection":
        """Of a record batch: the rows where the mask is true, with their origin and their reasons."""
        import pyarrow as pa

        from jvrunner.rows import select

        parts = {"reason": self.reason, "column": self.column, "value": self.value}
        parts = {name: part.filter(wanted) for name, part in parts.items() if isinstance(part, pa.Array)}
        return replace(self, rows=select(self.rows, wanted), **parts)

    def table(self, processor: str = "", secrets: Secrets | None = None) -> Any:
        """A record batch with the columns processor, source, line, column, value, reason and row."""
        import pyarrow as pa

        from jvrunner.rows.rejects import rejects_table

        rows, value = self.rows, self.value
        if not is_batch(rows):
            text = rows if isinstance(rows, str) else as_json(rows)
            value = rows.get(self.column) if value is None and isinstance(rows, dict) else value
            rows, value = (
                pa.record_batch({"": [text]}),
                pa.array([None if value is None else str(value)], pa.string()),
            )
        return rejects_table(processor, rows, self.reason, self.column, value, secrets or Secrets())


def in_words(reject: dict[str, Any]) -> str:
    """A row of the rejects table as a line for the summary."""
    place = ":".join(str(part) for part in (Path(reject["source"] or "").name, reject["line"]) if part)
    value = reject["value"] if reject["value"] is not None or reject["column"] else reject["row"]
    shown = None
    if value is not None:
        shown = " ".join(value[:_SHOWN_CHARACTERS].splitlines())
        if len(value) > _SHOWN_CHARACTERS:
            shown += "…"
        if reject["column"]:
            shown = f'"{shown}"'
    subject = " ".join(filter(None, (reject["column"], shown)))
    return ": ".join(filter(None, (place, subject, reject["reason"])))


class RejectsFile:
    """A host's CSV file of rejected rows. It is not staged, because it matters most when the run fails."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()

    def append(self, table: Any) -> None:
        from jvrunner.rows.rejects import HEADER, rejects_csv

        body = rejects_csv(table)
        with self._lock:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(b"" if file.tell() else HEADER)
                file.write(body)


class Rejects:
    """What one processor has rejected. The methods that take a rejection block, and are called from threads."""

    def __init__(self, processor: str, secrets: Secrets, file: RejectsFile, *, keep_for_source: bool) -> None:
        self._processor, self._secrets, self._file, self._keep_for_source = processor, secrets, file, keep_for_source
        self._lock = threading.Lock()
        self.count = self.count_in_transaction = 0
        self.tabular = False
        self.examples: list[str] = []
        self.newest: list[str] = []
        self.for_source: list[Any] = []
        self._unwritten: list[Any] = []
        """These wait for the end of the transaction, since its inputs may be retried one by one."""
        self.path: Path | None = None

    def count_in(self, rejection: Rejection) -> Any:
        """Returns it as a table."""
        table = rejection.table(self._processor, self._secrets)
        with self._lock:
            self.count += table.num_rows
            self.count_in_transaction += table.num_rows
            self.tabular |= is_batch(rejection.rows)
            self.examples += self._in_words(table[: _EXAMPLES - len(self.examples)])
            self.newest = [*self.newest, *self._in_words(table[-_NEWEST_EXAMPLES:])][-_NEWEST_EXAMPLES:]
            if self._keep_for_source and table.num_rows:
                self.for_source.append(table)
        return table

    def keep_in_file(self, rejection: Rejection) -> None:
        table = self.count_in(rejection)
        if not table.num_rows:
            return
        if self._keep_for_source:
            self._unwritten.append(table)
        else:
            self._file.append(table)
        self.path = self._file.path

    def forget_transaction(self) -> None:
        self.count -= self.count_in_transaction
        del self.examples[self.count :]
        del self.newest[max(0, len(self.newest) - self.count_in_transaction) :]
        self._unwritten = []

    async def end_transaction(self) -> None:
        tables, self._unwritten = self._unwritten, []
        self.count_in_transaction, self.for_source = 0, []
        try:
            for table in tables:
                await asyncio.to_thread(self._file.append, table)
        except OSError as error:
            # The transaction is decided by now, and its source tells the senders of these rows.
            logging.getLogger("jvrunner").warning(
                "cannot keep rejected rows in %s: %s", self._file.path, error.strerror
            )

    def _in_words(self, table: Any) -> list[str]:
        return [self._secrets.redact(in_words(reject)) for reject in table.to_pylist()]
