"""Reads a GTFS Realtime feed as a sheet, with the columns that Jayvee gives it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from google.protobuf.message import DecodeError
from google.transit.gtfs_realtime_pb2 import FeedHeader, FeedMessage

from jvrunner import Failure, Processor
from jvrunner.formats.pieces import as_stream, contents
from jvrunner.formats.sheets import sheet
from jvrunner.rows import traced

MAX_FEED_BYTES = 2**28
_COMMON = ("header.gtfs_realtime_version", "header.timestamp", "header.incrementality", "entity.id")
_COLUMNS = {
    "trip_update": (
        "entity.trip_update.",
        "trip.trip_id trip.route_id stop_time_update.stop_sequence stop_time_update.stop_id "
        "stop_time_update.arrival.time stop_time_update.departure.time",
    ),
    "vehicle": (
        "entity.vehicle_position.",
        "vehicle_descriptor.id trip.trip_id trip.route_id position.latitude position.longitude timestamp",
    ),
    "alert": ("entity.alert.", "informed_entity.route_id header_text description_text"),
}


@dataclass
class GtfsRTInterpreter(Processor):
    entity: str

    async def run(self) -> None:
        await self.pump(self._interpret)

    def _interpret(self, messages: Iterator[Any]) -> Iterator[pa.RecordBatch]:
        name, chunks = contents(messages)
        if len(data := as_stream(chunks).read(MAX_FEED_BYTES + 1)) > MAX_FEED_BYTES:
            raise Failure(f"{name} is larger than the {MAX_FEED_BYTES >> 20} MB that a feed may be")
        try:
            if not (feed := FeedMessage.FromString(data)).HasField("header"):
                raise DecodeError
        except DecodeError:
            raise Failure(f"{name} is not a GTFS Realtime feed") from None
        header = feed.header
        common = (
            header.gtfs_realtime_version,
            _field(header, "timestamp"),
            FeedHeader.Incrementality.Name(header.incrementality),
        )
        prefix, names = _COLUMNS[self.entity]
        rows = [(*_COMMON, *(prefix + each for each in names.split()))]
        for entity in feed.entity:
            if entity.HasField(self.entity):
                rows += [(*common, entity.id, *row) for row in _ROWS[self.entity](getattr(entity, self.entity))]
        yield traced(sheet([pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]), name, 1)


def _trip_rows(update: Any) -> Iterator[tuple[str, ...]]:
    for stop in update.stop_time_update:
        times = _field(stop.arrival, "time"), _field(stop.departure, "time")
        yield update.trip.trip_id, update.trip.route_id, _field(stop, "stop_sequence"), stop.stop_id, *times


def _vehicle_rows(vehicle: Any) -> Iterator[tuple[str, ...]]:
    place = _field(vehicle.position, "latitude"), _field(vehicle.position, "longitude")
    yield vehicle.vehicle.id, vehicle.trip.trip_id, vehicle.trip.route_id, *place, _field(vehicle, "timestamp")


def _alert_rows(alert: Any) -> Iterator[tuple[str, ...]]:
    texts = [next((each.text for each in said.translation), "") for said in (alert.header_text, alert.description_text)]
    for informed in alert.informed_entity:
        yield informed.route_id or informed.trip.route_id, *texts


def _field(message: Any, name: str) -> str:
    """Empty where it is absent, rather than the 0 that Protocol Buffers gives."""
    return str(getattr(message, name)) if message.HasField(name) else ""


_ROWS = {"trip_update": _trip_rows, "vehicle": _vehicle_rows, "alert": _alert_rows}
