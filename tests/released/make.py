"""Has a released binary fill a ledger with a call in every state, for tests/upgrade.rs.

Usage: make.py BINARY FOLDER [POSTGRES_URL], where FOLDER has the catalog and the database is empty.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BINARY, FOLDER = (Path(name).resolve() for name in sys.argv[1:3])
DATABASE = sys.argv[3] if len(sys.argv) > 3 else None
KIND = "postgres" if DATABASE else "sqlite"
# An approval covers its backend's address, so the test listens on the same port.
PORT = 9472 if DATABASE else 9471
GATEWAY = "127.0.0.1:9470"

home = Path(tempfile.mkdtemp())
env = os.environ | {"STORE": DATABASE or "ledger.db", "BACKEND": f"http://127.0.0.1:{PORT}", "USER": "oncall"}
ids = {}


class Backend(BaseHTTPRequestHandler):
    """Repeats the body, unless the order's name says otherwise."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        order = json.loads(body)["order"]
        if order == "sending":
            time.sleep(60)
        if order not in ["held", "reported", "halting", "reconciling", "resolved"]:
            self.send_response({"failed": 404, "retrying": 429}.get(order, 200))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def command(*arguments):
    return subprocess.run([BINARY, *arguments], cwd=home, env=env, check=True, capture_output=True, text=True).stdout


def post(path, body, who="ann", **headers):
    headers["Authorization"] = f"Bearer {who}-key"
    request = urllib.request.Request(f"http://{GATEWAY}/v1/agents/default/{path}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def call(tool, order, more="", run=None, **options):
    key = f'"key":"{order}",' if tool.startswith("pay") else ""
    body = {"tool": tool, "arguments": f'{{{key}"order":"{order}"{more}}}'} | ({"run": run} if run else {})
    ids[order] = post("calls", body, **options)["id"]
    return ids[order]


def leave_running(tool, order):
    def until_killed():
        try:
            call(tool, order)
        except OSError:
            pass

    threading.Thread(target=until_killed, daemon=True).start()


def make_calls():
    exact = ',"fee":10.10,"serial":18446744073709551617,"card":"4111111111111111"'
    call("pay", "paid", exact, run="open")
    call("pay", "paid", exact, who="bob")
    call("pay", "failed")
    call("pay", "failed", ',"note":"again"')
    call("pay", "held")
    call("note", "reported")
    call("note", "header", **{"Idempotency-Key": "h-1"})
    call("pay", "cut", ',"fee":')
    call("pay", "pending", ',"large":true')
    call("pay", "approved", ',"large":true')
    command("calls", "deny", call("pay", "denied", ',"large":true'), "--reason", "Too much")
    command("calls", "rollback", call("pay", "undone"))
    command("calls", "release", call("pay", "released"))
    command("calls", "resolve", call("pay", "resolved"), "--happened", "--result", '{"order":"resolved"}')
    call("report", "paged", ',"text":"' + "0123456789" * 300 + '"')
    call("look", "seen", run="open")
    call("quote", "quoted", run="open")
    call("hand_off", "halting", run="halted")
    post("runs/closed/finish", {"message": "DONE: nothing to do"})
    leave_running("pay", "sending")
    leave_running("pay", "retrying")
    leave_running("pay_and_look", "reconciling")


def save():
    export = command("calls", "export")
    for line in export.splitlines():
        recorded = json.loads(line)
        if isinstance(recorded["arguments"], dict):
            ids.setdefault(recorded["arguments"]["order"], recorded["id"])
    (FOLDER / f"{KIND}.export.jsonl").write_text(export)
    (FOLDER / f"{KIND}.ids.json").write_text(json.dumps(ids, indent=1) + "\n")
    shutil.copy(home / "interlock.lock", FOLDER)
    if DATABASE:
        dump = subprocess.check_output(["pg_dump", "--no-owner", DATABASE], text=True)
        lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\restr", "\\unrestr"))]
        (FOLDER / "postgres.sql").write_text("\n".join(lines) + "\n")
    else:
        (FOLDER / "ledger.db").unlink(missing_ok=True)
        sqlite3.connect(home / "ledger.db").execute("VACUUM INTO ?", [str(FOLDER / "ledger.db")])


shutil.copy(FOLDER / "interlock.yaml", home)
threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Backend).serve_forever, daemon=True).start()
command("lock")
gateway = subprocess.Popen([BINARY, "serve", "--listen", GATEWAY], cwd=home, env=env)
try:
    time.sleep(2)
    make_calls()
    time.sleep(0.5)
finally:
    gateway.kill()
    gateway.wait()
command("calls", "approve", ids["approved"])
save()
shutil.rmtree(home)
