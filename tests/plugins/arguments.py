"""A source that sends the arguments that it was given."""

import jvrunner


class Arguments(jvrunner.Processor):
    def __init__(self, **arguments):
        self.arguments = arguments

    async def run(self):
        await self.get_writer().send(repr(self.arguments))
