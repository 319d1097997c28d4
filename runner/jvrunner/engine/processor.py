"""The class that every processor extends."""

import asyncio
from collections.abc import AsyncIterable, Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from jvrunner.channels.reader import Reader
from jvrunner.channels.writer import Writer
from jvrunner.diagnostics import Failure, did_you_mean
from jvrunner.engine.pump import pump
from jvrunner.engine.rejects import Rejection
from jvrunner.engine.target import Target

if TYPE_CHECKING:
    from jvrunner.engine.station import Station

T = TypeVar("T")
AnyTarget = TypeVar("AnyTarget", bound=Target)


class Processor:
    """Takes its declared properties as keyword arguments, and does its work in `run`.

    The methods work from when `run` begins, not yet in the constructor.
    """

    _station: "Station"

    async def run(self) -> None:
        """Read, work and write. To return is to end cleanly; to raise is to fail the whole run.

        It is cancelled when something else fails. It ends at its next `send` once nobody reads any more.
        """
        raise NotImplementedError

    async def flush(self) -> None:
        """Send on whatever is held back. It is called as the input ends, and in an endless run before each commit."""

    def get_reader(self, name: str = "input") -> Reader:
        return _port(self._station.readers.by_name, name, "reader")

    def get_readers(self) -> Mapping[str, Reader]:
        return self._station.readers.by_name

    def get_writer(self, name: str = "output") -> Writer:
        return _port(self._station.writers, name, "writer")

    def get_name(self) -> str:
        """What the summary calls this processor."""
        return self._station.name

    def is_endless(self) -> bool:
        """Whether an endless source feeds this processor, or it is one."""
        return bool(self._station.streams)

    async def reject(self, rows: Any, reason: Any, *, column: Any = None, value: Any = None) -> None:
        """Count and keep a message, or the rows of a record batch, that cannot be used. See `Rejection`."""
        await self._station.reject(Rejection(rows, reason, column, value))

    async def pump(
        self, stage: Callable[[Iterator[Any]], Iterable[Any]], source: AsyncIterable[Any] | None = None
    ) -> None:
        """Run blocking code in a thread: `stage` takes an iterator of messages and yields what to send.

        It reads `source`, by default the reader "input" if there is one, and writes "output". It may also
        yield a `Rejection`. In an endless run it is called anew for each transaction.
        """
        station = self._station

        async def emit(item: object) -> None:
            await (station.reject(item) if isinstance(item, Rejection) else self.get_writer().send(item))

        if source is None and "input" in station.readers.by_name:
            async for segment in self.get_reader().segments():
                await pump(stage, segment, emit)
        else:
            await pump(stage, source, emit)

    def enlist(self, kind: Callable[..., AnyTarget], *arguments: Hashable) -> AnyTarget:
        """The target `kind(*arguments)`, which the runner will commit or abort. Call it before reading."""
        target: AnyTarget = self._station.enlist(kind, arguments)
        return target

    def cite(self, source: Path | str) -> Callable[[bytes], None]:
        """Record a file or URL as read, for provenance. Give a URL's bytes to the function returned."""
        return self._station.citations.add(source)

    def transaction(self, receipts: Collection[str] = ()) -> AbstractAsyncContextManager[None]:
        """For an endless source: the block is left once every loader has committed what was sent in it.

        Loaders store the `receipts` with the data, and one that has them all already skips the data.
        """
        return self._station.turns.transaction(frozenset(receipts))

    async def recall_receipts(self) -> list[frozenset[str]]:
        """For an endless source: the receipts that each target downstream has from earlier runs."""
        return await self._station.turns.recall()

    def get_stop(self) -> asyncio.Event:
        """For an endless source: set when it should finish its transaction and return."""
        return self._station.turns.stop


def _port(ports: Mapping[str, T], name: str, role: str) -> T:
    if name not in ports:
        raise Failure(f'it asks for the {role} "{name}", which its declaration lacks' + did_you_mean(name, ports, '"'))
    return ports[name]
