"""A model on loopback that says what it is told to, and a guard in front of it."""

import contextlib
import dataclasses
import json
import os
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import wire

os.environ |= {
    "OTEL_SDK_DISABLED": "true",
    "AWS_EC2_METADATA_DISABLED": "true",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "PYDANTIC_AI_NO_BANNER": "1",
    "OPENAI_API_KEY": "sk-test",
    "ANTHROPIC_API_KEY": "sk-test",
}


class Model(ThreadingHTTPServer):
    """Answers its first requests with `turns`, and any later one with plain text."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pause = 0
        self.play(wire.Turn())
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, *turns):
        rest = iter(turns)
        self.answer_with(lambda _: next(rest, wire.Turn(text="All done.")))

    def answer_with(self, turn_for):
        """`turn_for` is given each request."""
        self.turn_for, self.requests = turn_for, []

    def handle_error(self, request, client_address):
        """Clients hang up once they have what they need."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        turn = self.server.turn_for(request)
        self.server.requests.append(request)
        # A framework may put a prefix before a tool's name.
        offered = re.search(rf'"name": "(\w+__{turn.tool})"', json.dumps(request.get("tools")))
        turn = dataclasses.replace(turn, tool=offered[1]) if offered else turn
        ends = {"completions": wire.chat, "responses": wire.responses, "messages": wire.anthropic}
        shape = ends.get(self.path.split("?")[0].split("/")[-1], wire.gemini)
        stream = request.get("stream") or "streamGenerate" in self.path
        reply = shape(turn, stream)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if stream else "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        pieces = reply if stream else [json.dumps(reply)]
        # LangGraph replaces a message with a later one of the same id.
        pieces = [piece.replace('"resp_1"', f'"resp_{len(self.server.requests)}"') for piece in pieces]
        for position, piece in enumerate(pieces):
            time.sleep(self.server.pause if position == len(pieces) - 1 else 0)
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece.encode()), piece.encode()))
        if turn.ending == "dropped":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def listening(*command):
    """Runs Interlock on a free port, and gives its URL."""
    with subprocess.Popen([*command, "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.split("listening on ")[1].strip() for line in process.stderr if "listening on " in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield url
        finally:
            process.terminate()
