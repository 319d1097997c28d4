from dataclasses import dataclass

import jvrunner


@dataclass
class Leak(jvrunner.Processor):
    """Fails with its property in the message."""

    word: str

    async def run(self):
        raise ValueError(self.word)
