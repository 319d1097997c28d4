"""Bare aiohttp between two processes: `count` POSTs of `size` bytes, one after another. Prints the seconds taken."""

import asyncio
import multiprocessing
import socket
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


async def post(url, count, body):
    async with aiohttp.ClientSession() as session:
        await session.post(url)
        began = time.perf_counter()
        for _ in range(count):
            await session.post(url, data=body)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    listening = socket.create_server(("127.0.0.1", 0))
    server = multiprocessing.get_context("fork").Process(target=serve, args=[listening], daemon=True)
    server.start()
    asyncio.run(post(f"http://127.0.0.1:{listening.getsockname()[1]}/", int(sys.argv[1]), b"x" * int(sys.argv[2])))
    server.kill()
