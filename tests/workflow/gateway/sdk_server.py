"""A server built on the official MCP SDK. With the argument `sse` or `json`, it prints a URL and serves HTTP."""

import os
import socket
import sys
import warnings
from typing import Annotated

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel, Field

warnings.simplefilter("ignore")
server = MCPServer("notes", log_level="CRITICAL")
cancelled = []


class Choice(BaseModel):
    colour: str


@server.tool()
def echo(text: str) -> str:
    """Say it back."""
    return text


@server.tool()
def routed(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    return region


@server.tool()
def fail(text: str) -> str:
    raise ValueError(text)


@server.tool()
async def count(ctx: Context) -> str:
    for done in (1, 2):
        await ctx.report_progress(done, 2)
    return "counted"


@server.tool()
async def ask(ctx: Context) -> str:
    await ctx.session.send_tool_list_changed()
    return (await ctx.elicit("Which?", Choice)).data.colour


@server.tool()
async def wait(ctx: Context) -> str:
    mine = anyio.Event()
    cancelled.append(mine)
    try:
        await ctx.report_progress(0, 1)
        await anyio.sleep_forever()
    finally:
        mine.set()


@server.tool()
async def was_cancelled() -> str:
    await cancelled[-1].wait()
    return "yes"


@server.tool()
def seen(ctx: Context) -> dict[str, dict[str, str]]:
    request = ctx.request_context.request
    meta = {name: str(value) for name, value in (ctx.request_context.meta or {}).items()}
    return {"meta": meta, "headers": dict(request.headers) if request else {}, "env": dict(os.environ)}


if len(sys.argv) == 1:
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    application = server.streamable_http_app(json_response=sys.argv[1] == "json")
    uvicorn.Server(uvicorn.Config(application, log_level="critical")).run([listener])
