"""Has a real model write a file under several token caps, straight and through a guard.

Usage: capture.py SERVER_URL GUARD_URL FOLDER. The straight replies are saved in FOLDER.
"""

import json
import sys
import urllib.request
from pathlib import Path

SCHEMA = {
    "type": "object",
    "required": ["path", "content"],
    "properties": {"path": {"type": "string"}, "content": {"type": "string"}},
}
TOOL = {"name": "write_file", "description": "Write text to a file."}
# A model this small calls a tool only after it has seen that done.
SHOWN = [("a.txt", "Good morning."), ("b.txt", "The shop opens at nine."), ("c.txt", "Buy milk and eggs.")]
TASK = ("notes.txt", "The quick brown fox jumps over the lazy dog.")


def ask(path, content):
    return {"role": "user", "content": f'Write "{content}" to the file {path}'}


def chat(cap):
    messages = []
    for number, (path, content) in enumerate(SHOWN):
        call = {"name": "write_file", "arguments": json.dumps({"path": path, "content": content})}
        calls = [{"id": f"c{number}", "type": "function", "function": call}]
        messages += [ask(path, content), {"role": "assistant", "tool_calls": calls}]
    tools = [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}]
    return "chat/completions", {"messages": [*messages, ask(*TASK)], "tools": tools, "max_tokens": cap}


def responses(cap):
    items = []
    for number, (path, content) in enumerate(SHOWN):
        arguments = json.dumps({"path": path, "content": content})
        call = {"type": "function_call", "call_id": f"c{number}", "name": "write_file", "arguments": arguments}
        items += [ask(path, content), call]
    tools = [{"type": "function", **TOOL, "parameters": SCHEMA}]
    return "responses", {"input": [*items, ask(*TASK)], "tools": tools, "max_output_tokens": cap}


def anthropic(cap):
    messages = []
    for number, (path, content) in enumerate(SHOWN):
        call = {"type": "tool_use", "id": f"c{number}", "name": "write_file"}
        call["input"] = {"path": path, "content": content}
        messages += [ask(path, content), {"role": "assistant", "content": [call]}]
    tools = [{**TOOL, "input_schema": SCHEMA}]
    return "messages", {"messages": [*messages, ask(*TASK)], "tools": tools, "max_tokens": cap}


def post(base, path, body):
    request = urllib.request.Request(f"{base}/v1/{path}", json.dumps(body).encode())
    with urllib.request.urlopen(request) as reply:
        return reply.read()


server, guard, folder = sys.argv[1:]
for name, build in [("openai-chat", chat), ("openai-responses", responses), ("anthropic", anthropic)]:
    for cap in [33, 100]:
        for stream in [True, False]:
            path, body = build(cap)
            body |= {"temperature": 0, "stream": stream}
            file = Path(folder, f"{name}.{cap}.{'sse' if stream else 'json'}")
            file.write_bytes(post(server, path, body))
            print(file.name, "withheld" if b"[Interlock]" in post(guard, path, body) else "passed", flush=True)
