"""What a feed's loader knows and must not publish: receipts, states, and a digest of each member.

A commit is noted here first, and counts if and only if the feed then comes to end as the note says. So the one rename
that shows the members commits all.
"""

import json
import logging
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from jvrunner import Books, Receipts, shown_path
from jvrunner_processors.rdf.ldes.cutting import rows_of
from jvrunner_processors.rdf.ldes.entries import digest_of
from jvrunner_processors.rdf.ldes.page import MEMBER
from jvrunner_processors.rdf.ldes.tree import Tree

_TABLES = """
    CREATE TABLE IF NOT EXISTS members (node TEXT PRIMARY KEY, digest BLOB, commit_number INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS feed AS SELECT '' AS mark, 0 AS commits, NULL AS pending"""


class Ledger:
    """Open it under the feed's lock, and `settle` first. What is not saved is undone by `close`."""

    def __init__(self, folder: Path, feed: Path) -> None:
        if not folder.exists():
            folder.mkdir(mode=0o700, parents=True)
            (folder / ".gitignore").write_text("*\n")
        self._folder, self._feed = folder, feed
        self._database = sqlite3.connect(folder / "ledger.sqlite")
        self.books = Books(self._database, _TABLES)

    def settle(self, tree: Tree) -> None:
        """Carry out the commit that was noted if it counts, and start anew if this is not the feed that it knew."""
        database = self._database
        ((mark, commits, pending),) = database.execute("SELECT * FROM feed").fetchall()
        if not pending and mark == tree.mark:
            return
        note = json.loads(pending) if pending else None
        if note and note["mark"] == tree.mark:
            self.books.add(note["source"], note["receipts"], note["states"])
        elif mark != tree.mark:
            self._rebuild(tree)
        elif note:
            database.execute("DELETE FROM members WHERE commit_number > ?", [commits])
            for name in note["new_files"]:
                (self._feed / name).unlink(missing_ok=True)
        database.execute("UPDATE feed SET mark = ?, commits = commits + 1, pending = NULL", [tree.mark])
        database.commit()

    def digest_of(self, node: str) -> bytes | None:
        found = self._database.execute("SELECT digest FROM members WHERE node = ?", [node]).fetchall()
        return found[0][0] if found else None

    def add(self, node: str, digest: bytes) -> None:
        self._database.execute("REPLACE INTO members SELECT ?, ?, commits + 1 FROM feed", [node, digest])

    def note(
        self, mark: str, receipts: Receipts, states: Mapping[str, Mapping[str, str | None]], new_files: Iterable[str]
    ) -> None:
        note = {"mark": mark, "source": receipts.source, "receipts": dict(receipts), "states": states}
        self._database.execute("UPDATE feed SET pending = ?", [json.dumps(note | {"new_files": list(new_files)})])

    def save(self) -> None:
        self._database.commit()

    def close(self) -> None:
        self._database.close()

    def _rebuild(self, tree: Tree) -> None:
        self.books.clear()
        self._database.execute("DELETE FROM members")
        for page in tree.pages():
            quads = rows_of(page.quads)
            for node in page.objects(tree.stream, MEMBER):
                self.add(node, digest_of([quads[row] for row in page.rows_of(node)]))
        if tree.latest:
            warning = "%s is missing, or of another state of %s. Its members are kept, but its sources start anew"
            logging.getLogger("jvrunner").warning(warning, shown_path(self._folder), shown_path(self._feed))
