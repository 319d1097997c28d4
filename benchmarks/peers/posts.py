"""Prints the median time of `count` POSTs of `size` bytes, `pause` seconds apart, between two aiohttp processes."""

import asyncio
import multiprocessing
import socket
import statistics
import sys
import time

import aiohttp
from aiohttp import web


def serve(listening):
    async def receive(request):
        await request.content.read()
        return web.Response(status=204)

    app = web.Application(handler_args={"read_bufsize": 2**20})
    app.router.add_post("/", receive)
    web.run_app(app, sock=listening, print=None, access_log=None)


async def post(url, count, body, pause):
    async with aiohttp.ClientSession() as session:
        times = []
        for _ in range(count):
            await asyncio.sleep(pause)
            began = time.perf_counter()
            await session.post(url, data=body)
            times.append(time.perf_counter() - began)
    print(statistics.median(times))


if __name__ == "__main__":
    bytes(2**24)  # As jvrunner does, this keeps glibc from unmapping each buffer.
    listening = socket.create_server(("127.0.0.1", 0))
    server = multiprocessing.get_context("fork").Process(target=serve, args=[listening], daemon=True)
    server.start()
    asyncio.run(
        post(
            f"http://127.0.0.1:{listening.getsockname()[1]}/",
            int(sys.argv[1]),
            b"x" * int(sys.argv[2]),
            float(sys.argv[3]),
        )
    )
    server.kill()
