"""The client for code that runs in a thread of its own, as a target's does."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from jvrunner.web.addresses import Query
from jvrunner.web.answers import Answer, HttpError
from jvrunner.web.client import Body, Client


class BlockingClient:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._cancel: Callable[[], object] | None = None

    def request(
        self,
        method: str,
        *,
        query: Query = "",
        headers: Mapping[str, str] | None = None,
        body: Body = None,
        repeatable: bool = False,
    ) -> Answer:
        """Like `Client.request`."""

        async def ask() -> Answer:
            asking = asyncio.create_task(
                self.client.request(method, query=query, headers=headers, body=body, repeatable=repeatable)
            )
            self._cancel = partial(asyncio.get_running_loop().call_soon_threadsafe, asking.cancel)
            return await asking

        try:
            return asyncio.run(ask())
        except asyncio.CancelledError:
            raise HttpError("the server gave no answer in time", transient=True) from None
        finally:
            self._cancel = None

    def interrupt(self) -> None:
        """From another thread: make the request that is under way fail, if there is one."""
        if cancel := self._cancel:
            with suppress(RuntimeError):  # Its loop has just closed.
                cancel()
