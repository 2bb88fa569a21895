"""Recall at 5 through a gateway, by words and by meaning.

Arguments: the binary, an embeddings URL, and folders that each have tools.json and queries.jsonl.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote
from urllib.request import urlopen


def legal(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:64]


def recall(folder: Path, settings: dict[str, Any]) -> float:
    tools = {
        legal(tool["name"]): {
            "effect": "read",
            "description": tool["description"],
            "input": tool["inputSchema"],
            "run": {"plugin": "none", "command": ["true"]},
        }
        for tool in json.loads((folder / "tools.json").read_text())["tools"]
    }
    catalog = {"version": 1, "plugins": {"none": {"command": {}}}, "tools": tools} | settings
    cases = [json.loads(line) for line in (folder / "queries.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as home:
        Path(home, "interlock.json").write_text(json.dumps(catalog))
        environment = os.environ | {"XDG_STATE_HOME": home}
        command = [sys.argv[1], "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.PIPE, text=True) as gateway:
            try:
                url = address_in_log(gateway)
                return sum(share_found(url, case) for case in cases) / len(cases)
            finally:
                gateway.terminate()
                if "words alone" in gateway.communicate()[1]:
                    sys.exit("The embeddings endpoint failed, so the figure would be wrong.")


def address_in_log(gateway: "subprocess.Popen[str]") -> str:
    log = ""
    for line in gateway.stderr or []:
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
        log += line
    sys.exit(log)


def share_found(url: str, case: dict[str, Any]) -> float:
    with urlopen(f"{url}/v1/agents/default/tools?q={quote(case['query'][:2000])}") as reply:
        found = {tool["name"] for tool in json.load(reply)["tools"]}
    return sum(legal(name) in found for name in case["relevant"]) / len(case["relevant"])


for data in map(Path, sys.argv[3:]):
    by_meaning = {"search": {"embeddings": {"url": sys.argv[2], "model": "small"}}}
    print(f"{data.name}: words {recall(data, {}):.3f}, with meaning {recall(data, by_meaning):.3f}")
