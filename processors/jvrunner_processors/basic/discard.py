from jvrunner import Processor


class Discard(Processor):
    async def run(self) -> None:
        # Reading to the end lets the steps before it do all their work, and show their faults.
        async for _ in self.get_reader().batches():
            pass
