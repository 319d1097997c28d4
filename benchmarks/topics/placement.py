"""Replicas, channels between processes, and large pipelines."""

import statistics
import subprocess
import sys

from measuring import ENVIRONMENT, HERE, JVRUNNER, PLUGINS, WORK, Result, Timing, pipeline, side_by_side


def printed(command):
    """The median of the seconds that a command prints."""
    options = {"cwd": WORK, "env": ENVIRONMENT, "stderr": subprocess.DEVNULL}
    return statistics.median(float(subprocess.check_output(list(map(str, command)), **options)) for _ in range(3))


def payloads(kind, count):
    steps = f'[ a ex:Payloads ; ex:kind "{kind}" ; ex:count {count} ] [ a ex:Clock ; jvm:host "other" ]'
    return printed(pipeline(kind, f"{PLUGINS} [] a jvm:Pipeline ; jvm:chain ( {steps} ) ."))


def posts(count, size, pause=0):
    return printed([sys.executable, HERE / "peers/posts.py", count, size, pause])


def burning(replicas, messages=4000):
    steps = f"[ a jvm:Range ; jvm:end {messages} ] [ a ex:Burn ; jvm:replicas {replicas} ] [ a ex:Sum ]"
    return pipeline(f"burn-{replicas}", f"{PLUGINS} [] a jvm:Pipeline ; jvm:chain ( {steps} ) .")


def planning(size):
    steps = f"[ a jvm:Range ; jvm:end 1 ] {'[ a ex:AddOne ] ' * (size - 2)} [ a ex:Sum ]"
    return [
        JVRUNNER,
        "plan",
        *pipeline(f"size-{size}", f"{PLUGINS} [] a jvm:Pipeline ; jvm:chain ( {steps} ) .", "--workers", 4)[1:],
    ]


def measure():
    two, one = side_by_side(burning(2), burning(1))
    yield Result("a CPU-bound plugin with `jvm:replicas 2`", two, "one copy", one, 1.7)
    post = posts(10_000, 100)
    ours = Timing(payloads("small", 2_000_000) / 2)
    yield Result(
        "a million messages of 100 bytes, between processes", ours, "a POST each, from 10,000", Timing(post * 1e6), 100
    )
    yield Result(
        "2,000 Arrow batches of 1 MB",
        Timing(payloads("arrow", 2000)),
        "bare aiohttp",
        Timing(2000 * posts(2000, 2**20)),
        0.5,
    )
    yield Result(
        "the delay of a lone message",
        Timing(payloads("lone", 500)),
        "a lone bare POST",
        Timing(posts(500, 8, 0.002)),
        0.5,
    )
    large, small = side_by_side(planning(2000), planning(200))
    yield Result("validating and planning 2,000 processors", large, "200", small, 0.1)
