import json

from rdfc_runner import Processor


class ToCelsius(Processor):
    async def init(self):
        pass

    async def transform(self):
        async for message in self.reader.strings():
            reading = json.loads(message)
            celsius = round((reading["fahrenheit"] - 32) / 1.8, self.digits)
            await self.writer.string(json.dumps({"hour": reading["hour"], "celsius": celsius}))
        await self.writer.close()

    async def produce(self):
        pass
