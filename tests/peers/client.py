"""Lists a server's tools and makes some calls with the official client. Prints what it saw as JSON."""

import asyncio
import json
import os
import sys

from mcp import Client, MCPError, StdioServerParameters


def wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def main(plan):
    server = plan["server"]
    if isinstance(server, list):
        server = StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ))
    async with Client(server, mode=plan["mode"]) as client:
        seen = {"version": client.protocol_version, "tools": wire(await client.list_tools())["tools"], "results": []}
        for name, arguments in plan["calls"]:
            try:
                seen["results"].append(wire(await client.call_tool(name, arguments, meta=plan["meta"])))
            except MCPError as error:
                seen["results"].append({"raised": wire(error.error)})
    print(json.dumps(seen))


asyncio.run(main(json.loads(sys.argv[1])))
