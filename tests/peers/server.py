"""A small server on the official SDK. On HTTP it prints its port."""

import argparse
import asyncio
import os
import socket
from pathlib import Path
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("notes", instructions="Keep it short.")
READ = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ)
def add(a: int, b: int) -> int:
    return a + b


@server.tool(annotations=READ)
def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool(annotations=READ)
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool(annotations=READ)
def picture() -> Image:
    return Image(data=b"pixels", format="png")


@server.tool()
async def append(text: str, wait_for: str = "") -> str:
    with Path("notes.txt").open("a") as notes:
        notes.write(text)
    while wait_for and not Path(wait_for).exists():
        await asyncio.sleep(0.02)
    return "appended"


@server.tool()
def fail() -> str:
    raise ValueError("it broke")


@server.tool()
def die() -> str:
    os._exit(3)


def without_discovery(app):
    """Turns modern requests down, as a server from before 2026 does."""

    async def old(scope, receive, send):
        if scope["type"] == "http" and dict(scope["headers"]).get(b"mcp-method"):
            await send({"type": "http.response.start", "status": 400, "headers": []})
            await send({"type": "http.response.body", "body": b"Bad Request: Missing session ID"})
        else:
            await app(scope, receive, send)

    return old


def serve_http(options):
    app = server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    tls = {"ssl_certfile": "cert.pem", "ssl_keyfile": "key.pem"} if options.tls else {}
    config = uvicorn.Config(without_discovery(app) if options.legacy else app, log_level="error", **tls)
    uvicorn.Server(config).run(sockets=[listener])


parser = argparse.ArgumentParser()
for flag in ["--http", "--legacy", "--tls"]:
    parser.add_argument(flag, action="store_true")
options = parser.parse_args()
if options.http:
    serve_http(options)
else:
    server.run()
