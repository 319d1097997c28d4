"""A runner that answers its first message as js-runner 3.3.0 can: with an error, or by cancelling its reader.

python newer_runner.py PROTOCOL.py error|cancel ADDRESS IRI
"""

import json
import runpy
import sys
from queue import SimpleQueue

import grpc

protocol, answer, address, iri = sys.argv[1:]
FromRunner, ToRunner = map(runpy.run_path(protocol).get, ["FromRunner", "ToRunner"])
news = SimpleQueue()
news.put(FromRunner(identify={"uri": iri}))
connect = grpc.insecure_channel(address).stream_stream(
    "/rdfc.Runner/connect", FromRunner.SerializeToString, ToRunner.FromString
)
for order in connect(iter(news.get, None)):
    if order.HasField("processor"):
        output = json.loads(order.processor.arguments)["output"]["@id"]
        news.put(FromRunner(initialized={"uri": order.processor.uri}))
    elif order.HasField("message") and answer == "error":
        news.put(
            FromRunner(processed={"number": order.message.number, "channel": order.message.channel, "error": "boom"})
        )
    elif order.HasField("message"):
        news.put(FromRunner(close={"channel": order.message.channel}))
        news.put(FromRunner(message={"number": 1, "channel": output, "data": order.message.data}))
    elif order.HasField("processed"):
        news.put(FromRunner(close={"channel": output}))
        news.put(None)
