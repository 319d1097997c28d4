"""What a loader writes to, and how that takes part in a commit."""

import asyncio
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import ClassVar, ParamSpec, TypeVar

from jvrunner.engine.summary import Written

P = ParamSpec("P")
T = TypeVar("T")


class Target:
    """Stages writes until the runner commits them. `str(target)` names it in messages.

    Its methods may block: all run on one thread of its own, the loader's through `call`. The constructor
    does not, so it should only keep its arguments. After `commit` or `abort` the target is as good as new,
    since an endless run goes on to stage the next transaction.
    """

    shared: ClassVar[bool] = False
    """Whether loaders that enlist it with equal arguments get one object, and so one transaction."""

    replicable: ClassVar[bool] = False
    """Whether each replica of a loader may have one. Those that replace something would undo each other."""
    remote: ClassVar[bool] = False
    """Whether its commit crosses a network. Those go first, since they are the likeliest to fail."""

    def prepare(self, receipts: Collection[str]) -> None:
        """Do all that can fail, and show none of it yet. Store the `receipts` with the data if you can."""

    def commit(self) -> Iterable[Written]:
        """Show what was prepared, wholly or not at all, and say what that was."""
        raise NotImplementedError

    def abort(self) -> None:
        """Drop what is staged or prepared, if anything."""

    def receipts(self) -> Iterable[str]:
        """The receipts of recent commits, earlier runs included."""
        return ()

    def close(self) -> None:
        """Free what is kept between transactions."""

    async def call(self, method: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `method` on the target's thread, though never between a prepare and its commit."""
        async with self._staging:
            return await self._run(method, *args, **kwargs)

    async def _run(self, method: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._thread.submit(method, *args, **kwargs))

    @cached_property
    def _thread(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1, thread_name_prefix=type(self).__name__)

    @cached_property
    def _staging(self) -> asyncio.Lock:
        return asyncio.Lock()
