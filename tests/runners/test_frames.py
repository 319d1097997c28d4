"""Tidying the frames of HTTP/2 changes no stream's data, wherever the reads are cut."""

from collections import defaultdict

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived
from hyperframe.frame import GoAwayFrame
from hypothesis import given
from hypothesis import strategies as st

from jvrunner_processors.rdf_connect.frames import Frames

HEADERS = [(":method", "POST"), (":path", "/"), (":scheme", "http"), (":authority", "localhost")]
WRITES = st.lists(st.tuples(st.sampled_from([1, 3]), st.sampled_from([0, 1, 9, 6000]), st.booleans()), max_size=6)


@given(WRITES, st.sampled_from([23, 500, 2**16]))
def test_each_stream_has_what_was_sent(writes, read_size):
    client, server = H2Connection(), H2Connection(H2Configuration(client_side=False))
    client.initiate_connection()
    for stream in (1, 3):
        client.send_headers(stream, HEADERS)
    wire, sent, received = b"", defaultdict(bytes), defaultdict(bytes)
    for number, (stream, size, goes_away) in enumerate(writes):
        client.send_data(stream, data := bytes([number]) * size)
        sent[stream] += data
        wire += client.data_to_send() + (GoAwayFrame().serialize() if goes_away else b"")
    frames = Frames()
    for start in range(0, len(wire), read_size):
        for event in server.receive_data(frames.tidied(wire[start : start + read_size])):
            if isinstance(event, DataReceived):
                received[event.stream_id] += event.data
    assert received == sent
