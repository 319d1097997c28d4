"""GtfsRTInterpreter."""

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from tables.blocks import GRID, failure, sheet


@pytest.mark.parametrize(
    ("entity", "rows"),
    [
        ("trip_update", ["t,trip,route,1,s1,10,", "t,trip,route,,s2,,20"]),
        ("vehicle", ["v,bus,,,1.5,-2.25,"]),
        ("alert", ["a,r1,Late,", "a,r2,Late,"]),
    ],
)
def test_gtfs_realtime_takes_each_kind_from_a_mixed_feed(project, entity, rows):
    stops = [
        {"stop_sequence": 1, "stop_id": "s1", "arrival": {"time": 10}},
        {"stop_id": "s2", "departure": {"time": 20}},
    ]
    alert = {
        "informed_entity": [{"route_id": "r1"}, {"route_id": "r2"}],
        "header_text": {"translation": [{"text": "Late"}]},
    }
    entities = [
        {"id": "v", "vehicle": {"vehicle": {"id": "bus"}, "position": {"latitude": 1.5, "longitude": -2.25}}},
        {"id": "t", "trip_update": {"trip": {"trip_id": "trip", "route_id": "route"}, "stop_time_update": stops}},
        {"id": "a", "alert": alert},
    ]
    feed = FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": 5}, entity=entities).SerializeToString()
    header, *found = sheet(project, feed, f'jvm:GtfsRTInterpreter ; jvm:entity "{entity}"').split()
    assert header.startswith("header.gtfs_realtime_version,header.timestamp,header.incrementality,entity.id,entity.")
    assert found == [f"2.0,5,FULL_DATASET,{row}" for row in rows]


def test_a_file_that_is_no_feed(project):
    assert "not a GTFS Realtime feed" in failure(project, GRID, 'jvm:GtfsRTInterpreter ; jvm:entity "alert"')
