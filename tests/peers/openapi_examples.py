"""Imports an API, and sends each of its JSON example bodies through the gateway to a mock on loopback.

Usage: openapi_examples.py INTERLOCK DOCUMENT, in an empty folder. Prints the counts as JSON.
"""

import functools
import json
import os
import re
import subprocess
import sys
import threading
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

received = []


class Mock(BaseHTTPRequestHandler):
    def take(self):
        received.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(204)
        self.end_headers()

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET = take

    def log_message(self, *_):
        pass


class Loader(yaml.CSafeLoader):
    """Leaves dates as text, as JSON has them."""


Loader.add_constructor("tag:yaml.org,2002:timestamp", Loader.construct_scalar)


@functools.cache
def load(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else yaml.load(path.read_text(), Loader)


def follow(value, path):
    """Gives what a chain of references ends in, and the file that it is in."""
    while isinstance(value, dict) and isinstance(value.get("$ref"), str):
        file, _, pointer = urllib.parse.unquote(value["$ref"]).partition("#")
        path = (path.parent / file).resolve() if file else path
        value = load(path)
        for token in pointer.split("/")[1:]:
            value = value[int(token) if isinstance(value, list) else token.replace("~1", "/").replace("~0", "~")]
    return value, path


def example_bodies(operation, path):
    body, body_path = follow(operation.get("requestBody", {}), path)
    owners = [media for kind, media in body.get("content", {}).items() if "json" in kind][:1]
    owners += [parameter for parameter in operation.get("parameters", []) if parameter.get("in") == "body"]
    for media in owners:
        schema, _ = follow(media.get("schema", {}), body_path)
        named = [follow(example, body_path)[0] for example in media.get("examples", {}).values()]
        yield from (example["value"] for example in named if example.get("value") is not None)
        yield from (owner["example"] for owner in [media, schema] if "example" in owner)


def operations(document):
    for template, item in load(document)["paths"].items():
        item, item_path = follow(item, document)
        for method in ["get", "post", "put", "patch", "delete"]:
            if method in item:
                yield f"{method.upper()} {template}", *follow(item[method], item_path)


def without_names(route):
    line = route if isinstance(route, str) else f"{route['method']} {route['path']}"
    return re.sub(r"\{.*?\}", "{}", line)


def any_value(schema):
    if "enum" in schema:
        return schema["enum"][0]
    by_type = {"integer": schema.get("minimum", 1), "number": 1, "boolean": True, "array": ["1"]}
    texts = ["1" * max(1, schema.get("minLength", 1)), "A" * schema.get("minLength", 1), "a-1"]
    fitting = (text for text in texts if re.search(schema.get("pattern", ""), text))
    return by_type.get(str(schema.get("type")), next(fitting, texts[0]))


def arguments_for(tool, body):
    route, schema = tool["run"]["http"], tool["input"]
    details = {} if isinstance(route, str) else route
    if "body_from" in details:
        parameters, members = schema.get("required", []), {details["body_from"]: body}
    else:
        parameters, members = re.findall(r"\{([^{}\"]+)\}", json.dumps(route)) + details.get("query", []), body
    required = [name for name in parameters if name in schema.get("required", [])]
    return {name: any_value(schema["properties"][name]) for name in required} | members


def reviewed(catalog):
    """Lifts what would hold a call back, or put the call's id into a body."""
    for tool in catalog["tools"].values():
        if tool["effect"] == "write":
            tool |= {"approval": "never", "idempotency": "none"}
    return catalog


def main(interlock, document):
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    command = [interlock, "--json", "import", "openapi", document, "--base-url", f"http://127.0.0.1:{mock.server_port}"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    draft = Path("interlock.yaml")
    catalog = reviewed(load(draft))
    Path("reviewed.json").write_text(json.dumps(catalog))
    tools = {without_names(tool["run"]["http"]): name for name, tool in catalog["tools"].items()}
    secrets = dict.fromkeys(re.findall(r"\$\{(\w+)\}", json.dumps(catalog["plugins"])), "secret")

    counts = {"tools": len(tools), "left_out": report["left_out"], "unchanged": 0, "changed": [], "refused": []}
    command = [interlock, "-c", "reviewed.json", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | secrets) as gateway:
        try:
            url = next(line.split("listening on ")[1].strip() for line in gateway.stderr if "listening on " in line)
            threading.Thread(target=gateway.stderr.read, daemon=True).start()
            for route, operation, path in operations(document):
                name = tools.get(without_names(route))
                for body in example_bodies(operation, path) if name else []:
                    send(url, name, catalog["tools"][name], body, counts)
        finally:
            gateway.terminate()
    print(json.dumps(counts))


def send(url, name, tool, body, counts):
    call = json.dumps({"tool": name, "arguments": arguments_for(tool, body)}).encode()
    with urllib.request.urlopen(f"{url}/v1/agents/default/calls", call) as reply:
        answer = json.load(reply)
    if answer["status"] != "succeeded":
        counts["refused"].append(f"{name}: {answer['error']['message']}")
    elif json.loads(received[-1] or "null") == body:
        counts["unchanged"] += 1
    else:
        counts["changed"].append(f"{name}: {received[-1].decode()}")


main(sys.argv[1], Path(sys.argv[2]).resolve())
