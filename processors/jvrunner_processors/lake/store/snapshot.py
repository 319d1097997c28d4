"""A table as of one version, and the checkpoint that saves replaying its log up to there."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from jvrunner import Failure
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.parts import Part

Action = dict[str, Any]

PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
"""The plainest that Delta has, which every reader knows."""

_TEXT, _LONG = pa.string(), pa.int64()
_MAP = pa.map_(_TEXT, _TEXT)
_ACTIONS = {
    "protocol": {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()},
    "metaData": {
        "id": _TEXT,
        "name": _TEXT,
        "description": _TEXT,
        "format": pa.struct({"provider": _TEXT, "options": _MAP}),
        "schemaString": _TEXT,
        "partitionColumns": pa.list_(_TEXT),
        "createdTime": _LONG,
        "configuration": _MAP,
    },
    "txn": {"appId": _TEXT, "version": _LONG, "lastUpdated": _LONG},
    "add": {
        "path": _TEXT,
        "partitionValues": _MAP,
        "size": _LONG,
        "modificationTime": _LONG,
        "dataChange": pa.bool_(),
        "stats": _TEXT,
        "tags": _MAP,
    },
    "remove": {"path": _TEXT, "deletionTimestamp": _LONG, "dataChange": pa.bool_()},
}
_CHECKPOINT = pa.schema({kind: pa.struct(fields) for kind, fields in _ACTIONS.items()})


@dataclass(frozen=True, eq=False)
class Snapshot:
    folder: Path
    version: int = -1
    layout: Layout | None = None
    """None until the first commit."""
    metadata: Action = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)
    transactions: dict[str, Action] = field(default_factory=dict)
    """Those of other tools, which a checkpoint has to pass on."""

    @cached_property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts.values())

    def after(self, actions: Iterable[Action], version: int) -> "Snapshot":
        by_kind: dict[str, list[Action]] = {kind: [] for kind in _ACTIONS}
        for action in actions:
            for kind in action.keys() & by_kind.keys():
                by_kind[kind] += [action[kind]] if action[kind] else []
        if any(protocol[name] > most for protocol in by_kind["protocol"] for name, most in PROTOCOL.items()):
            raise Failure("another tool has turned on features of Delta that the lake does not support")
        metadata, layout, parts = self.metadata, self.layout, dict(self.parts)
        for metadata in by_kind["metaData"]:
            layout = Layout.from_metadata(metadata)
        if layout is None:
            raise Failure("its log does not begin with the table's description")
        for removal in by_kind["remove"]:
            parts.pop(removal["path"], None)
        parts |= {added["path"]: Part(self.folder, added, layout.time) for added in by_kind["add"]}
        transactions = self.transactions | {each["appId"]: each for each in by_kind["txn"]}
        return replace(self, version=version, layout=layout, metadata=metadata, parts=parts, transactions=transactions)

    def checkpoint(self) -> tuple[pa.Buffer, int]:
        """A checkpoint's bytes and its number of actions.

        It lists no removed files. Only a vacuum reads those, and they would outgrow the rest by far.
        """
        actions = [
            {"protocol": PROTOCOL},
            {"metaData": self.metadata},
            *({"txn": each} for each in self.transactions.values()),
            *({"add": {**part.action, "dataChange": False}} for part in self.parts.values()),
        ]
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(actions, _CHECKPOINT), sink, store_schema=False)
        return sink.getvalue(), len(actions)


def read_checkpoint(path: Path) -> list[Action]:
    with pq.ParquetFile(path) as file:
        wanted = [f"{kind}.{name}" for kind, fields in _ACTIONS.items() if kind != "remove" for name in fields]
        return list(file.read(wanted, use_threads=False).to_pylist(maps_as_pydicts="strict"))
