"""usage: app.py FOLDER KEEP_ALIVE_MS APP_PORT HTTP1_PORT HTTP1_TLS_PORT

A FastAPI application on uvicorn. The proxies reach it at APP_PORT, and clients at the other two.
"""
import asyncio
import gzip
import itertools
import os
import signal
import socket
import sys
import zlib

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import RedirectResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

os.chdir(sys.argv[1])
keep_alive_ms, app_port, http1_port, http1_tls_port = map(int, sys.argv[2:])
with open("files/page.txt", "rb") as file:
    PAGE = file.read()

app = FastAPI()
app.mount("/files", StaticFiles(directory="files"))


def route(path):
    return app.api_route(path, methods=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])


async def receive(request):
    """Notes the call's arrival, as one more byte in the file of its name, and reads its body."""
    with open(f"arrivals/{request.headers['x-call']}", "ab") as arrivals:
        arrivals.write(b".")
    return await request.body()


@route("/echo")
@route("/orders/")
async def echo(request: Request, pause_ms: int = 0):
    body = await receive(request)
    await asyncio.sleep(pause_ms / 1000)
    seen = {"X-Saw": f"{request.method} {request.url.path} {request.url.query}".strip()}
    for name in "content-type", "authorization", "if-match", "cookie":
        if name in request.headers:
            seen[f"X-Saw-{name}"] = request.headers[name]
    return Response(body, headers=seen, media_type="application/octet-stream")


@route("/status/{status}")
async def with_status(request: Request, status: int):
    await receive(request)
    return Response(b"" if status == 204 else PAGE[:100], status)


@route("/redirect/{status}")
async def redirect(status: int, to: str):
    return RedirectResponse(to, status)


@route("/created")
async def created(request: Request):
    await receive(request)
    return RedirectResponse("/files/page.txt", 303)


@route("/cookies")
async def cookies():
    response = Response()
    for number in range(60):
        response.set_cookie(f"cookie{number}", "crumb" * 10)
    return response


@route("/packed/{encoding}")
async def packed(encoding: str):
    pack = {"gzip": gzip.compress, "deflate": zlib.compress}[encoding]
    return Response(pack(PAGE), headers={"Content-Encoding": encoding})


@route("/stream")
async def stream():
    async def pieces():
        for start in range(0, len(PAGE), 8000):
            yield PAGE[start : start + 8000]
            await asyncio.sleep(0.001)

    return StreamingResponse(pieces(), media_type="text/plain")


async def compressing(scope, *channels):
    """What the proxies do for the application, where there is none."""
    is_text = scope["path"].endswith((".txt", "/stream"))
    await (GZipMiddleware(app) if is_text else app)(scope, *channels)


class Server(uvicorn.Server):
    def __init__(self, application, listener, **settings):
        super().__init__(uvicorn.Config(application, lifespan="off", log_level="error", **settings))
        self.task = asyncio.create_task(self.serve([listener.dup()]))

    def install_signal_handlers(self):
        pass


def listen(port):
    listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def main():
    """At SIGHUP, new servers take over the sockets and the old ones shut down gracefully."""
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    plain, secure = listen(http1_port), listen(http1_tls_port)
    servers = [Server(app, listen(app_port), timeout_keep_alive=600)]
    tls = {"ssl_certfile": "server.pem", "ssl_keyfile": "server.key"}
    for generation in itertools.count(1):
        settings = {
            "timeout_keep_alive": keep_alive_ms / 1000,
            "headers": [("X-Generation", str(generation))],
        }
        servers.append(Server(compressing, plain, **settings))
        servers.append(Server(compressing, secure, **settings, **tls))
        await hangup.wait()
        hangup.clear()
        for server in servers[-2:]:
            server.should_exit = True


asyncio.run(main())
