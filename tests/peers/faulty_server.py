"""A stdio server with the faults that no SDK would let one have."""

import json
import subprocess
import sys
from pathlib import Path

TOOLS = """[{"name": "odd", "inputSchema": "a string"}, {"inputSchema": {}},
    {"name": "echo", "inputSchema": {"type": "object"}, "from_next_year": 10.10}]""".replace("\n", "")

print("Starting up! v1.0", flush=True)
sys.stderr.write("x" * 200_000 + "\n")
helper = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
Path("helper.pid").write_text(str(helper.pid))

for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": '{"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": {"name": "faulty"}}',
        "tools/list": f'{{"tools": {TOOLS}}}',
        "tools/call": f'{{"content": [], "structuredContent": {line.strip()}, "extra": 1e2, "_meta": {{"theirs": 1}}}}',
        "next/year": line.strip(),
    }
    if request["method"] == "server/discover" and "--dies-of-discovery" in sys.argv:
        sys.exit(1)
    if "--dies-of-calls" in sys.argv and request["method"] == "server/discover":
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601}}), flush=True)
    if "--dies-of-calls" in sys.argv and request["method"] == "tools/call":
        sys.exit("out of cheese")
    if request["method"] in results:
        print(f'{{"jsonrpc": "2.0", "id": {request["id"]}, "result": {results[request["method"]]}}}', flush=True)
