"""A stdio server whose tools are those in a file. After each call it says that they may have changed."""

import json
import sys
from pathlib import Path

for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "tools/call":
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "listed", "version": "1.0.0"},
        },
        "tools/list": {"tools": json.loads(Path(sys.argv[1]).read_text())["tools"]},
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }
    if "id" in request:
        known = request["method"] in results
        outcome = {"result": results[request["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
