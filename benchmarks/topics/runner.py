"""Start-up, and messages through channels."""

import sys

from measuring import HERE, PLUGINS, Result, pipeline, side_by_side

COUNT = 5_000_000


def adding(middle, last, channel="jvm:Channel"):
    return f"""{PLUGINS} <a> a jvm:Range ; jvm:end {COUNT} . <b> a ex:{middle} . <c> a ex:{last} .
        [] a {channel} ; jvm:input <a> ; jvm:output <b> . [] a jvm:Channel ; jvm:input <b> ; jvm:output <c> ."""


def measure():
    ten = pipeline("ten", "[] a jvm:Pipeline ; jvm:chain ( [ a jvm:Range ; jvm:end 10 ] [ a jvm:Reporter ] ) .")
    ours, theirs = side_by_side(ten, [sys.executable, "-c", "import pyshacl, asyncio"], runs=15)
    yield Result("Range to Reporter, ten messages", ours, "`import pyshacl, asyncio`", theirs, 1 / 1.6)
    each, many, http, queue = side_by_side(
        pipeline("each", adding("AddOne", "Sum")),
        pipeline("many", adding("AddOneToMany", "SumMany")),
        pipeline("http", adding("AddOne", "Sum", "jvm:HttpChannel")),
        [sys.executable, HERE / "peers/queues.py", COUNT],
    )
    yield Result("5 million integers through a plugin, one by one", each, "`asyncio.Queue`", queue, 2)
    yield Result("the same with the batch calls", many, "`asyncio.Queue`", queue, 8)
    yield Result("one by one, over an HTTP channel", http, "`asyncio.Queue`", queue, 1)
