"""A gRPC server for streaming calls, on the event loop.

It is built on h2 so that all that is sent within one turn of the loop makes one write. grpcio and grpclib write each
message apart, and take twice the time for small ones.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, cast

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes

from jvrunner_processors.rdf_connect.frames import Frames

_WINDOW_BYTES = 2**24
_PREFIX_BYTES = 5
"""Before each message: whether it is compressed, which we never offer, and its length."""


class Call:
    """`async for` gives the client's messages, until it has sent its last or is gone."""

    def __init__(self, method: str, on_output: Callable[[], None]) -> None:
        self.method = method
        self.is_complete = False
        """Whether the client has said that it sends no more."""
        self.output = bytearray()
        self.is_finished = False
        self._on_output = on_output
        self._input = bytearray()
        self._messages: deque[bytes] = deque()
        self._has_ended = False
        self._changed = asyncio.Event()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        while not self._messages:
            if self._has_ended:
                raise StopAsyncIteration
            self._changed.clear()
            await self._changed.wait()
        return self._messages.popleft()

    def send(self, message: Any) -> None:
        """It never waits, so the caller bounds what is under way."""
        data = message.SerializeToString()
        self.output += len(data).to_bytes(_PREFIX_BYTES)
        self.output += data
        self._on_output()

    def finish(self) -> None:
        self.is_finished = True
        self._on_output()

    def add_input(self, data: bytes) -> None:
        self._input += data
        while len(self._input) >= (end := _PREFIX_BYTES + int.from_bytes(self._input[1:_PREFIX_BYTES])):
            self._messages.append(bytes(self._input[_PREFIX_BYTES:end]))
            del self._input[:end]
            self._changed.set()

    def end_input(self) -> None:
        self._has_ended = True
        self._changed.set()


class Connection(asyncio.Protocol):
    def __init__(self, on_call: Callable[[Call], None]) -> None:
        self._on_call = on_call
        self._http = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        self._calls: dict[int, Call] = {}
        self._frames = Frames()
        self._is_flush_due = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._http.initiate_connection()
        # Each processor has a call of its own for its log.
        settings = {SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW_BYTES, SettingCodes.MAX_CONCURRENT_STREAMS: 2**16}
        self._http.update_settings(cast(dict[int, int], settings))
        self._http.increment_flow_control_window(_WINDOW_BYTES)
        self._flush_soon()

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._http.receive_data(self._frames.tidied(data)):
                self._handle(event)
        except ProtocolError:
            self._transport.abort()
        self._flush_soon()

    def connection_lost(self, error: Exception | None) -> None:
        for call in self._calls.values():
            call.end_input()
        self._calls.clear()

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.DataReceived):
            self._http.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if call := self._calls.get(event.stream_id):
                call.add_input(event.data)
        elif isinstance(event, events.RequestReceived):
            path = next(str(value) for name, value in event.headers if str(name) == ":path")
            self._calls[event.stream_id] = call = Call(path.rpartition("/")[2], self._flush_soon)
            self._http.send_headers(event.stream_id, [(":status", "200"), ("content-type", "application/grpc")])
            self._on_call(call)
        elif isinstance(event, events.StreamEnded) and (call := self._calls.get(event.stream_id)):
            call.is_complete = True
            call.end_input()
        elif isinstance(event, events.StreamReset) and (call := self._calls.pop(event.stream_id, None)):
            call.end_input()

    def _flush_soon(self) -> None:
        if not self._is_flush_due:
            self._is_flush_due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._is_flush_due = False
        if self._transport.is_closing():
            return
        for stream, call in list(self._calls.items()):
            while call.output and (size := self._room(stream)) > 0:
                self._http.send_data(stream, bytes(call.output[:size]))
                del call.output[:size]
            if call.is_finished and not call.output:
                del self._calls[stream]
                self._http.send_headers(stream, [("grpc-status", "0")], end_stream=True)
                with suppress(ProtocolError):  # The client has ended its side already.
                    self._http.reset_stream(stream)
        self._transport.write(self._http.data_to_send())

    def _room(self, stream: int) -> int:
        return min(self._http.local_flow_control_window(stream), self._http.max_outbound_frame_size)
