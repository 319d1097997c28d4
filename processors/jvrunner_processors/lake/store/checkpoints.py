"""The Parquet file that saves replaying a table's log up to some version."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from jvrunner_processors.lake.store.snapshot import Action, Snapshot

_TEXT, _LONG, _FLAG = pa.string(), pa.int64(), pa.bool_()
_MAP, _LIST = pa.map_(_TEXT, _TEXT), pa.list_(_TEXT)
_FILE = {"path": _TEXT, "partitionValues": _MAP, "size": _LONG, "dataChange": _FLAG, "tags": _MAP}
_ACTIONS = {
    "protocol": {
        "minReaderVersion": pa.int32(),
        "minWriterVersion": pa.int32(),
        "readerFeatures": _LIST,
        "writerFeatures": _LIST,
    },
    "metaData": {
        "id": _TEXT,
        "name": _TEXT,
        "description": _TEXT,
        "format": pa.struct({"provider": _TEXT, "options": _MAP}),
        "schemaString": _TEXT,
        "partitionColumns": _LIST,
        "createdTime": _LONG,
        "configuration": _MAP,
    },
    "txn": {"appId": _TEXT, "version": _LONG, "lastUpdated": _LONG},
    "domainMetadata": {"domain": _TEXT, "configuration": _TEXT, "removed": _FLAG},
    "add": {**_FILE, "modificationTime": _LONG, "stats": _TEXT},
    "remove": {**_FILE, "deletionTimestamp": _LONG, "extendedFileMetadata": _FLAG},
}
_SCHEMA = pa.schema({kind: pa.struct(fields) for kind, fields in _ACTIONS.items()})
TOMBSTONE = _SCHEMA.field("remove").type


def checkpoint_of(snapshot: Snapshot, tombstones: pa.StructArray) -> tuple[pa.Buffer, int]:
    """Its bytes, and its number of actions."""
    actions = [
        {"protocol": snapshot.protocol},
        {"metaData": snapshot.metadata},
        *({"txn": each} for each in snapshot.transactions.values()),
        *({"domainMetadata": each} for each in snapshot.domains.values() if not each["removed"]),
        *({"add": {**part.action, "dataChange": False}} for part in snapshot.parts.values()),
    ]
    removals = {field.name: pa.nulls(len(tombstones), field.type) for field in _SCHEMA} | {"remove": tombstones}
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, _SCHEMA, store_schema=False, use_dictionary=False, write_statistics=False) as writer:
        writer.write(pa.Table.from_pylist(actions, _SCHEMA))
        if len(tombstones):
            writer.write(pa.table(removals))
    return sink.getvalue(), len(actions) + len(tombstones)


def read_actions(checkpoint: Path) -> list[Action]:
    """All but the tombstones, which may be many, and which no query needs."""
    table = _read(checkpoint, [kind for kind in _ACTIONS if kind != "remove"])
    return [
        {kind: content}
        for kind in table.schema.names
        for content in table[kind].drop_null().to_pylist(maps_as_pydicts="strict")
    ]


def read_tombstones(checkpoint: Path) -> pa.StructArray:
    table = _read(checkpoint, ["remove"])
    if not table.num_columns:
        return pa.array([], TOMBSTONE)
    return table["remove"].drop_null().cast(TOMBSTONE).combine_chunks()


def _read(checkpoint: Path, kinds: list[str]) -> pa.Table:
    with pq.ParquetFile(checkpoint) as file:
        return file.read([f"{kind}.{name}" for kind in kinds for name in _ACTIONS[kind]], use_threads=False)
