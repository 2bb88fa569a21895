"""FastMCP as a proxy, from the port in its second argument to the one in its first."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.server import create_proxy


async def main() -> None:
    # One connected client serves every call, which is many times faster than one for each.
    async with Client(f"http://127.0.0.1:{sys.argv[1]}/mcp") as upstream:
        await create_proxy(upstream).run_http_async(
            port=int(sys.argv[2]), json_response=True, stateless_http=True, show_banner=False, log_level="error"
        )


asyncio.run(main())
