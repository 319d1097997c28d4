import sys
from collections.abc import Iterable, Iterator
from typing import Any

from jvrunner import Processor
from jvrunner.formats.lines import as_lines


class Reporter(Processor):
    async def run(self) -> None:
        # In a thread, because a write to a full pipe waits.
        await self.pump(self._print, self.get_reader().batches())

    def _print(self, batches: Iterator[list[Any]]) -> Iterable[None]:
        for messages in batches:
            sys.stdout.write(as_lines(messages, bare_text=True).decode(errors="backslashreplace"))
            sys.stdout.flush()
        return ()
