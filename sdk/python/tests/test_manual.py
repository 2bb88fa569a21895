"""The manual's YAML blocks and `interlock` lines, given to the real binary. A new one is checked by default."""

import contextlib
import json
import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import yaml
from conftest import BINARY, ROOT, command, eventually

FIXTURES = Path(__file__).parent / "manual"
DESK = ROOT / "examples/support-desk"
PEERS = Path(os.environ.get("INTERLOCK_PEERS", ROOT / "target/peers")).resolve()
FILE_SERVER = shlex.join([shutil.which("node") or "node", f"{PEERS}/node/node_modules/.bin/mcp-server-filesystem"])

# Where a fragment belongs in manual/catalog.yaml, by the first pattern that it has. Any other is of refund_order.
PLACES = {
    r"\Aauth:.*token_service|\Atls:": "plugins.shop.http",
    r"\A(store|limits|models|webhook|search|cors|auth|plugins|tools|agents|defaults|budgets|policies):": "",
    r"\Akeys:": "auth",
    r"\A(refund_order|remove_label|write_file):": "tools",
    r"\Ahttp:": "tools.add_note.run",
    r"\Aaliases:": "tools.cancel_refund",
    r"\Afallback:": "tools.lookup_order",
    r"args\.(to|content)\b": "tools.send_email",
    r"booking": "tools.cancel_booking",
}


def blocks(*languages):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        for language, text in re.findall(r"^ *```(\w*).*\n((?s:.*?))^ *```", page.read_text(), re.MULTILINE):
            if language in languages:
                yield page.stem, textwrap.dedent(text)


class UniqueKeys(yaml.SafeLoader):
    """PyYAML would drop a repeated key before the binary could refuse it."""

    def construct_mapping(self, node, deep=False):
        keys = [key.value for key, _ in node.value]
        assert len(keys) == len(set(keys)), f"a key is repeated in {keys}"
        return super().construct_mapping(node, deep)


def merged(base, fragment):
    if isinstance(base, dict) and isinstance(fragment, dict):
        return base | {key: merged(base.get(key), value) for key, value in fragment.items()}
    return fragment


def catalog_with(text):
    fragment = yaml.load(text, UniqueKeys)
    place = next((place for pattern, place in PLACES.items() if re.search(pattern, text)), "tools.refund_order")
    for key in reversed(place.split(".") if place else []):
        fragment = {key: fragment}
    catalog = json.dumps(merged(yaml.safe_load((FIXTURES / "catalog.yaml").read_text()), fragment), default=str)
    return re.sub("HEX", lambda found: f"{found.start():064x}", catalog)  # No two keys may have one hash.


YAML = [pytest.param(text, id=f"{page}: {text.splitlines()[0][:40]}") for page, text in blocks("yaml", "yml")]


@pytest.mark.parametrize("text", YAML)
def test_each_yaml_block_loads(text):
    if text.startswith("# REVIEW:"):
        pytest.skip("It is only a comment, which `import` writes.")
    if text.startswith("- name:"):  # A case alone.
        text = "version: 1\nreplies: { check_refund: { result: {} } }\ncases:\n" + text
    if re.search(r"^cases:", text, re.MULTILINE):
        Path("scenario.yaml").write_text(text)
        played = command("test", "-c", DESK / "interlock.yaml", "scenario.yaml")
        assert played.returncode == 0, played.stdout + played.stderr
        return
    Path("interlock.yaml").write_text(text if text.startswith("version:") else catalog_with(text))
    checked = command("check", "--json")
    # A misspelling in a schema or an example is only a warning.
    for finding in json.loads(checked.stdout)["findings"]:
        assert finding["rule"] not in ("invalid_catalog", "unknown_keyword", "invalid_example"), finding["message"]
    assert checked.returncode == 0, checked.stdout


def environment(folder):
    """Keeps all state in the folder. PATH has no `npx`, which would download a server."""
    ours = {"PATH": str(Path(BINARY).parent), "HOME": str(folder), "TMPDIR": str(folder)}
    return ours | {name: os.environ[name] for name in ["INTERLOCK_BINARY", "PYTHONPATH"]}


@contextlib.contextmanager
def serving(folder, *arguments):
    """Gives what the server has printed by the time that it listens."""
    log = folder / "server.log"
    words = [BINARY, *arguments, "--listen", "127.0.0.1:0"]
    with log.open("w") as out:
        server = subprocess.Popen(words, cwd=folder, env=environment(folder), stdout=out, stderr=out)
    try:
        eventually(lambda: "listening on" in log.read_text() or server.poll() is not None)
        assert server.poll() is None, log.read_text()
        yield log.read_text()
    finally:
        server.terminate()
        server.wait(60)


def run(folder, line):
    """With no shell between, so that a timeout ends the command itself. A server need only start to listen."""
    words, variables = shlex.split(line, comments=True), environment(folder)
    while "=" in words[0]:
        variables.update([words.pop(0).split("=", 1)])
    if words[1] in ("serve", "guard", "console") and "--stdio" not in words:
        with serving(folder, *words[1:]) as said:
            return said
    words, target = (words[:-2], words[-1]) if words[-2] == ">" else (words, None)
    words[0] = {"interlock": BINARY, "python": sys.executable}[words[0]]
    ran = subprocess.run(words, cwd=folder, env=variables, input="", capture_output=True, text=True, timeout=60)
    assert ran.returncode == 0, f"{line}\n{ran.stdout}{ran.stderr}"
    if target:
        (folder / target).write_text(ran.stdout)
    return ran.stdout


def with_inputs(folder):
    shutil.copytree(FIXTURES, folder)
    shutil.copy(folder / "shop.json", folder / "api.yaml")
    [program] = [text for page, text in blocks("python") if page == "python" and text.startswith("# shop.py")]
    (folder / "shop.py").write_text(program)
    (folder / "work").mkdir()
    return folder


@pytest.fixture(scope="module")
def desk(tmp_path_factory, model):
    """A copy of the demo's project with its work waiting, and stand-ins for the manual's placeholders and hosts."""
    demo = tmp_path_factory.mktemp("demo")
    folder = with_inputs(demo / "desk")
    with serving(demo, "demo", "--serve") as said:
        [catalog] = demo.glob("*/interlock.yaml")

        def newest(status):
            calls = json.loads(run(catalog.parent, f"interlock calls list --json --status {status}"))["calls"]
            return calls and calls[0]["id"]

        pending, unknown = newest("pending"), eventually(lambda: newest("unknown"))
        (folder / ".interlock").mkdir()
        # A plain copy of a ledger that is in use may be torn.
        with contextlib.closing(sqlite3.connect(catalog.parent / ".interlock/ledger.db")) as ledger:
            ledger.execute("VACUUM INTO ?", [str(folder / ".interlock/ledger.db")])
        for name in ["interlock.yaml", "old.yaml", "summaries-only.yaml"]:
            shutil.copy(catalog, folder / name)
        shutil.copytree(DESK / "scenarios", folder / "scenarios")
        run(folder, """interlock call lookup_order '{"order_id": "A1002"}' --tenant acme --run ticket-7""")
        run(folder, "interlock calls export > calls.jsonl")
        run(folder, f"interlock wrap -- {FILE_SERVER} work")
        pause = json.loads(run(folder, "interlock pause --json --tool send_email --reason Testing"))["id"]
        shop, gateway = (re.search(rf"(http://\S+)/{path}", said)[1] for path in ["refunds", "mcp"])
        stand_ins = {
            r"\w+://\S+/mcp\b": f"{gateway}/mcp",
            r"(?<=SHOP_URL=)\S+": shop,
            # Every other address becomes the mock model's, so that no line can reach a host that the manual names.
            rf"\bURL\b|\b(?!{gateway}|{shop})\w+://[^/\s\"']+": model.url,
            r" --listen \S+| &$": "",
            r"COMMAND…|npx -y @modelcontextprotocol/server-filesystem \S+": f"{FILE_SERVER} work",
            r"examples/support-desk": shlex.quote(str(DESK)),
            r"(?<=--store )FILE": ".interlock/ledger.db",
            r"(?<=unpause )ID": pause,
            r"(?<=resolve )ID": unknown,
            r"\bID\b": pending,
            r"\bRUN\b": "ticket-7",
        }
        yield folder, stand_ins


def interlock_lines(text):
    """Each command, with the variables that are set before it. One may also follow another program's `--`."""
    code = re.sub(r"(^|\s+)#.*", "", text.replace("\\\n", " "), flags=re.MULTILINE)
    return re.findall(r"(?<!\S)(?:\w+=\S+ |python -m )*interlock .*", code)


# tests/import.rs runs the tutorial from end to end, and checks what it prints.
SHELL = [(page, interlock_lines(text)) for page, text in blocks("sh", "bash", "shell") if page != "tutorial"]


@pytest.mark.parametrize("lines", [pytest.param(lines, id=f"{page}: {lines[0]}") for page, lines in SHELL if lines])
def test_each_interlock_line_succeeds(lines, desk, tmp_path):
    project, stand_ins = desk
    # A block that writes a catalog goes on with it. Other lines may be alternatives, so each gets a fresh project.
    own = with_inputs(tmp_path / "own") if re.search(r"interlock (init|import|catalog)\b", lines[0]) else None
    for number, line in enumerate(lines):
        for pattern, stand_in in stand_ins.items():
            line = re.sub(pattern, stand_in, line)
        run(own or shutil.copytree(project, tmp_path / str(number)), line)
