"""Stands in for a processor of RDF-Connect's, which works in the process of its runner."""

import asyncio
from dataclasses import dataclass

from jvrunner import BrokenChannel, Fatal, Processor, Reader, first_error
from jvrunner_processors.rdf_connect.inputs import feed, regrouped
from jvrunner_processors.rdf_connect.launching import introduction_of, is_javascript, is_wrapped
from jvrunner_processors.rdf_connect.model import Instance
from jvrunner_processors.rdf_connect.outputs import Output
from jvrunner_processors.rdf_connect.ports import Inlet, Outlet
from jvrunner_processors.rdf_connect.process import RunnerProcess
from jvrunner_processors.rdf_connect.retries import CheckedInlet
from jvrunner_processors.rdf_connect.session import Member, Session
from jvrunner_processors.rdf_connect.transactions import Committing
from jvrunner_processors.rdf_connect.waiting import first_of


@dataclass
class ForeignProcessor(Processor):
    """Its failures are `Fatal`, since a runner cannot start one of its processors anew."""

    instance: Instance

    async def run(self) -> None:
        self._has_endless_input = any(reader.is_endless for reader in self.get_readers().values())
        self._is_endless_source = self.is_endless() and not self._has_endless_input
        self._checked: list[CheckedInlet] = []
        instance = self.instance.without_state() if self.is_dry_run() else self.instance
        self._refuse_saved_progress(instance)
        unwired = [channel for port, channel in instance.writers.items() if not self.get_writer(port).wired]
        introduction = introduction_of(instance, unwired, is_endless=self._is_endless_source)
        self._member = Member(self.get_name(), instance, introduction)
        try:
            async with self.share(RunnerProcess, instance.runner).hosting(self._member, self.mask_secrets) as session:
                await first_of(self._raise_failure(), self._work(session))
        except Exception as errors:
            error = first_error(errors)
            raise error if isinstance(error, Fatal | BrokenChannel) else Fatal(str(error)) from errors

    async def flush(self) -> None:
        """Before a commit, pass on what it has written. What it writes later waits for the next transaction."""
        if self._has_endless_input:
            for outlet in self._member.outlets.values():
                await outlet.pause()
        for inlet in self._checked:
            inlet.before_commit()

    async def on_abort(self) -> None:
        for inlet in self._checked:
            inlet.on_abort()

    def _refuse_saved_progress(self, instance: Instance) -> None:
        """A source saves its progress as it goes, so the next run would skip all that this one does not commit."""
        if instance.readers or not instance.has_state:
            return
        if any("instance" not in end for end in self.get_loader_arguments()):
            raise Fatal(
                "its rdfc:savePath is no part of the commit, so it would skip what a failed run never stored\n"
                "  leave it out, or use a jvm:LdesExtractor, which commits its progress with the data"
            )

    async def _raise_failure(self) -> None:
        await self._member.until(lambda: self._member.failure)
        raise Fatal(self._member.failure)

    async def _work(self, session: Session) -> None:
        member = self._member
        outputs = {outlet: Output(self.get_writer(port), self.get_name()) for port, outlet in member.outlets.items()}
        await session.until(lambda: session.has_started)
        async with asyncio.TaskGroup() as group:
            feeding = group.create_task(self._feed_until_finished())
            if self._is_endless_source:
                await Committing(self, outputs).run()
                await first_of(asyncio.wait([feeding]), self.get_stop().wait())
                feeding.cancel()
            else:
                for outlet, output in outputs.items():
                    group.create_task(self._forward(outlet, output))

    async def _forward(self, outlet: Outlet, output: Output) -> None:
        if output.writer.wired:
            await _pass_on(outlet, output)
        else:  # Nothing needs it to close this one.
            await first_of(_pass_on(outlet, output), self._member.finished())

    async def _feed_until_finished(self) -> None:
        await first_of(self._feed_all(), self._member.finished())
        for reader in self.get_readers().values():
            reader.close()
        self._resume()
        if is_wrapped(self.instance.runner):
            await self._member.finished()

    async def _feed_all(self) -> None:
        async with asyncio.TaskGroup() as group:
            for port, inlet in self._member.inlets.items():
                group.create_task(self._feed_until_cancelled(self.get_reader(port), inlet))

    async def _feed_until_cancelled(self, reader: Reader, inlet: Inlet) -> None:
        await first_of(self._feed(reader, inlet), inlet.until(lambda: inlet.is_cancelled))
        reader.close()

    async def _feed(self, reader: Reader, inlet: Inlet) -> None:
        destination: Inlet | CheckedInlet = inlet
        outlets = [outlet for port, outlet in self._member.outlets.items() if self.get_writer(port).wired]
        if reader.is_endless and outlets:
            destination = CheckedInlet(inlet, outlets, keeps_order=is_javascript(self.instance.runner))
            self._checked.append(destination)
        async for messages in reader.segments():
            if reader.is_endless:
                self._resume()
            await feed(destination, regrouped(messages) if reader.is_merged else messages, is_replica=self.is_replica())
            await inlet.all_processed()
        await inlet.close()

    def _resume(self) -> None:
        if self._has_endless_input:
            for outlet in self._member.outlets.values():
                outlet.resume()


async def _pass_on(outlet: Outlet, output: Output) -> None:
    async for arrival in outlet:
        if isinstance(arrival, list):
            await output.send(arrival)
        else:
            await output.send_streamed(arrival)
    output.writer.close()
