"""Runs one processor. In a stream, an error costs the transaction that it is met in, and the processor starts anew."""

import asyncio
import logging
import time

from jvrunner.channels.inbox import BrokenChannel
from jvrunner.channels.readers import NothingNew
from jvrunner.channels.writer import Unwanted
from jvrunner.engine.commit.errors import Fatal, is_outage
from jvrunner.engine.commit.model import Report, Scope
from jvrunner.engine.context import Context
from jvrunner.engine.failures import failure_of, first_error, stdout_is_closed
from jvrunner.engine.loading import construct
from jvrunner.engine.processor import Processor
from jvrunner.engine.summary import RunFailed

_GRACE_SECONDS = 3


class ProcessorTask:
    def __init__(self, context: Context, kind: type[Processor]) -> None:
        self.context, self._kind = context, kind
        self.failure: RunFailed | None = None
        """What has ended the run."""
        self._transaction_failure: RunFailed | None = None
        self._processor: Processor | None = None
        self._has_sent_all = False

    async def run(self) -> None:
        state = self.context.state
        state.started = time.time()
        if self.context.stopwatch:
            self.context.stopwatch.start()
        work = asyncio.create_task(self._work(), name=self.context.name)
        try:
            await asyncio.wait([work])
            error = work.result()
            self.failure = self._worded(error) if error else None
            state.state = "failed" if error else "done"
        except asyncio.CancelledError:
            state.state = "stopped"
            raise
        finally:
            await self._close(work)
        if self.failure:
            raise self.failure

    async def settled(self, scope: Scope) -> None:
        """Returns once this processor has nothing more to add to the transaction."""
        context = self.context
        while context.state.state != "done" and (scope.mark is None or context.last_mark != scope.mark):
            context.changed.clear()
            await context.changed.wait()

    def report(self) -> Report | None:
        """None while a finite processor is still at work, since its counts say little until then."""
        context = self.context
        if not (context.streams or self._has_sent_all):
            return None
        rejections = [table.drop_columns("row") for table in context.rejects.for_source]
        stopped_early = self._has_sent_all and context.readers.has_left_news
        failure, sources = self._transaction_failure, context.stored_sources()
        return Report(context.counts(), rejections, failure, sources, stopped_early, context.needs_whole_input)

    async def end_transaction(self) -> None:
        self._transaction_failure = None
        await self.context.end_transaction()

    async def abort_transaction(self) -> None:
        await self.end_transaction()
        if self._processor:
            try:
                await self._processor.on_abort()
            except Exception as error:
                raise self._worded(Fatal(f"{type(error).__name__} in on_abort: {error}")) from None

    async def _work(self) -> BaseException | None:
        """Returns what it has failed with, since a task that raises SystemExit would stop the event loop."""
        try:
            while error := await self._run_once():
                if not await self._recover(error):
                    return error
                # The processor restarts only when the next input arrives, so that an error at its start fails that
                # input.
                if not await self.context.readers.wait_for_input():
                    break
                for inbox in self.context.readers.finite:
                    inbox.rewind()
            self._warn_of_early_end()
            await self._finish()
        except BaseException as error:
            return error
        return None

    async def _run_once(self) -> BaseException | None:
        context = self.context
        try:
            self._processor = processor = construct(self._kind, context.step)
            processor._jvrunner_context = context
            context.flush = lambda: processor.flush()
            await processor.run()
        except (Unwanted, NothingNew):
            return None
        except BrokenPipeError as error:
            only_prints = not context.is_loader and not any(outbox.wired for outbox in context.outboxes.values())
            return None if only_prints and stdout_is_closed() else error
        except BaseExceptionGroup as group:
            return group.split((Unwanted, NothingNew))[1]
        except BaseException as error:
            return error
        return None

    async def _recover(self, error: BaseException) -> bool:
        """Fail the open transaction, and drop the rest of its input. False if the error has to end the run."""
        context, cause = self.context, first_error(error)
        readers = context.readers
        if not isinstance(cause, Exception) or isinstance(cause, Fatal | BrokenChannel):
            return False
        if not readers.streams or not (readers.has_taken or is_outage(cause)):
            return False
        # A new instance gets the finite inputs again, which must not make it send anything twice.
        if readers.finite and (not context.only_looks_up or any(inbox.closed for inbox in readers.finite)):
            return False
        self._processor = None
        for outbox in context.outboxes.values():
            outbox.discard()
        mark = await readers.discard_transaction()
        if mark is None:
            return False
        # Not earlier, since the previous transaction may still have been committing.
        self._transaction_failure = self._worded(error)
        context.send_mark(mark)
        return True

    def _warn_of_early_end(self) -> None:
        context = self.context
        is_read = any(outbox.wanted for outbox in context.outboxes.values())
        if (is_read or context.is_loader) and not all(inbox.ended for inbox in context.readers.streams):
            message = "%s has returned before the end of its endless input, so nothing more gets past it"
            logging.getLogger("jvrunner").warning(message, context.name)

    async def _finish(self) -> None:
        outboxes = self.context.outboxes
        if not self.context.readers.is_polled:
            await self.context.send_no_rejects()
        for outbox in outboxes.values():
            outbox.end()
        self._has_sent_all = True
        await self.context.sources_read.finish()

    async def _close(self, work: asyncio.Task[BaseException | None]) -> None:
        context = self.context
        is_done = context.state.state == "done"
        if not is_done:
            for outbox in context.outboxes.values():
                outbox.abort(f"{context.name} {context.state.state}")
            for inbox in context.readers.inboxes.values():
                inbox.broken = "the run stopped"
        if work.cancel():
            await asyncio.wait([work], timeout=_GRACE_SECONDS)
        if is_done:
            for reader in context.readers.by_name.values():
                reader.close()
        if context.stopwatch:
            context.stopwatch.stop()
        context.state.ended = time.time()
        context.transactions.close()
        if is_done:
            context.readers.has_begun.set()
        context.changed.set()

    def _worded(self, error: BaseException) -> RunFailed:
        context = self.context
        title = context.step.title.replace(context.step.name, context.name, 1)
        in_plugin = not context.step.implementation.built_in
        return failure_of(error, f"{title} failed", context.name, context.pipeline.secrets, in_plugin=in_plugin)
