"""What a measure's columns are and what they are for, as kept in the metadata of its table."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from jvrunner import Failure, Fatal, quoted
from jvrunner_processors.lake.store.columns import TIME, from_delta, to_delta
from jvrunner_processors.lake.store.times import now

_FORMAT = "1"


class NoMeasure(Failure):
    """The table was not made by a jvm:DataLakeLoader."""


@dataclass(frozen=True)
class Layout:
    schema: pa.Schema
    time: str
    dimensions: tuple[str, ...] = ()
    key: tuple[str, ...] = ()

    @classmethod
    def declared(cls, time: str, dimensions: Iterable[str] = (), key: Iterable[str] = ()) -> Self:
        """That of a loader, which knows no column but the time until rows arrive."""
        return cls(pa.schema({time: TIME}), time, tuple(dict.fromkeys(dimensions)), tuple(dict.fromkeys(key)))

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> Self:
        settings = dict(metadata["configuration"])
        if "jvrunner.format" not in settings:
            raise NoMeasure("it is a Delta table, but no measure")
        if settings["jvrunner.format"] != _FORMAT:
            raise Failure("a later release of jvrunner wrote it; upgrade this one")
        if metadata["partitionColumns"]:
            raise Failure("another tool has partitioned it, which the lake does not support")
        return cls(
            from_delta(json.loads(metadata["schemaString"])),
            settings["jvrunner.timestampField"],
            tuple(json.loads(settings["jvrunner.dimensions"])),
            tuple(json.loads(settings["jvrunner.key"])),
        )

    def to_metadata(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """What others have set in the `earlier` metadata stays."""
        settings = {
            **dict(earlier.get("configuration", {})),
            "jvrunner.format": _FORMAT,
            "jvrunner.timestampField": self.time,
            "jvrunner.dimensions": json.dumps(self.dimensions),
            "jvrunner.key": json.dumps(self.key),
        }
        return {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "partitionColumns": [],
            "createdTime": now() // 1000,
            **earlier,
            "schemaString": json.dumps(to_delta(self.schema, json.loads(earlier.get("schemaString", "{}")))),
            "configuration": settings,
        }

    def joined_by(self, writer: Self) -> Self:
        """With the dimensions and the key of `writer`. Raises `Fatal` if the two conflict."""
        if writer.time != self.time:
            raise Fatal(f'its jvm:timestampField is "{self.time}", not "{writer.time}"')
        if self.key and set(writer.key) != set(self.key):
            raise Fatal(f"its rows are unique by {quoted(self.key)}, so each of its loaders needs that jvm:key")
        dimensions = tuple(dict.fromkeys(self.dimensions + writer.dimensions))
        return replace(self, dimensions=dimensions, key=self.key or writer.key)
