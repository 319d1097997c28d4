"""A commit holds its own receipts. Before the log forgets it, they are gathered in a file of the newest."""

import json
from contextlib import suppress

from jvrunner import sync
from jvrunner_processors.lake.store.disk import Scratch, locked
from jvrunner_processors.lake.store.measure import RECEIPTS, Measure

MOST_RECEIPTS = 100_000
_FILE = "receipts.jsonl"


def recall(measure: Measure) -> list[str]:
    if not measure.log.folder.exists():
        return []
    # The writer of the last commit may have been killed before it made that last.
    sync(measure.log.folder)
    measure.private.mkdir(exist_ok=True)
    with locked(measure.private):
        return list(map(json.loads, _lines(measure, measure.log.latest().version)))


def gather(measure: Measure, version: int, scratch: Scratch) -> None:
    """The caller holds the lock of the measure's private folder."""
    lines = [b"%d" % version, *_lines(measure, version), b""]
    scratch.replace(measure.private / _FILE, b"\n".join(lines))


def _lines(measure: Measure, version: int) -> list[bytes]:
    """The newest receipts up to `version`, each in JSON."""
    file = measure.private / _FILE
    gathered, *lines = file.read_bytes().splitlines() if file.exists() else [b"-1"]
    for later in range(int(gathered) + 1, version + 1):
        # Another tool may have cleaned the log.
        with suppress(FileNotFoundError):
            for action in measure.log.actions(later):
                lines += [json.dumps(each).encode() for each in action.get("commitInfo", {}).get(RECEIPTS, ())]
    return lines[-MOST_RECEIPTS:]
