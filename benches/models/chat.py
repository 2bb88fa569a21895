"""Serves SmolLM2 as /v1/chat/completions, with tools. Arguments: its folder, and a port.

The prompt is ChatML, with tools in the Hermes form. A call's text is passed on as it is, whole or not.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from smollm import SmolLM

MODEL = SmolLM(Path(sys.argv[1]))
HOW_TO_CALL = """To call one, answer with only:
<tool_call>
{"name": "the tool's name", "arguments": {"an argument": "its value"}}
</tool_call>"""
CALL = re.compile(r'\{\s*"name":\s*"([^"]*)"(?:,\s*"arguments":\s*(.*?)\}?\s*(?:</tool_call>|$))?', re.DOTALL)


def text_of(message: dict[str, Any]) -> str:
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        return f'<tool_call>\n{{"name": "{name}", "arguments": {arguments}}}\n</tool_call>'
    return str(message["content"])


def complete(request: dict[str, Any]) -> dict[str, Any]:
    tools = "\n".join(json.dumps(tool["function"]) for tool in request["tools"])
    request["messages"][0]["content"] += f"\nYou have these tools:\n<tools>\n{tools}\n</tools>\n{HOW_TO_CALL}"
    turns = [(turn["role"].replace("tool", "user"), text_of(turn)) for turn in request["messages"]]
    prompt = "".join(f"<|im_start|>{role}\n{text}<|im_end|>\n" for role, text in turns) + "<|im_start|>assistant\n"
    text, tokens, has_ended = MODEL.complete(prompt, most_tokens=64)
    message: dict[str, Any] = {"role": "assistant", "content": text}
    if call := CALL.search(text):
        function = {"name": call[1], "arguments": call[2] or ""}
        message |= {"content": None, "tool_calls": [{"id": "call", "type": "function", "function": function}]}
    end = "stop" if has_ended else "length"
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": end}],
        "usage": {"total_tokens": tokens},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        reply = complete(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


HTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
