"""The examples of the docs, run as they are printed.

A block whose first line names a file is saved under that name. Any other is a program, which must print what follows
each `→`, in order.
"""

import importlib.metadata
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from wire import Turn

PAGES = ["README.md", *(f"docs/{name}.md" for name in ["python", "typescript", "adapters", "events"])]
SDK = ROOT / "sdk/typescript"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def link_packages():
    modules = Path("node_modules")
    modules.mkdir()
    (modules / "interlock-gateway").symlink_to(SDK)
    for name in ["zod", "ai", "@ai-sdk"]:
        (modules / name).symlink_to(SDK / "node_modules" / name)


@pytest.mark.parametrize("page", PAGES)
def test_each_program_runs_and_prints_what_it_says(page, model):
    link_packages()
    programs = 0
    for language, code in blocks(page):
        if language not in ("python", "ts"):
            continue
        if named := re.match(r"(?:#|//) (\w+\.\w+)\n", code):
            Path(named[1]).write_text(code)
            continue
        command = [sys.executable, "program.py"] if language == "python" else ["node", "program.mjs"]
        Path(command[1]).write_text(code)
        model.play(Turn(tool="refund_order", arguments='{"order_id": "A1", "cents": 4200}'))
        environment = os.environ | {"OPENAI_BASE_URL": model.url}
        ran = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
        assert ran.returncode == 0, ran.stderr
        said = ".*".join(map(re.escape, re.findall(r" → (.*)", code)))
        assert re.search(said, ran.stdout, re.DOTALL), ran.stdout
        if "MODEL" in code:
            assert "Refunded 4200 cents" in json.dumps(model.requests[1]) and "All done." in ran.stdout
        if page == "README.md":
            Path(".interlock").rename(language)
        programs += 1
    assert programs > 0


def test_the_project_that_init_writes_passes_its_tests_and_its_agent_refunds(model):
    def run(*command):
        environment = os.environ | {"OPENAI_BASE_URL": model.url, "PYTEST_PLUGINS": "interlock.pytest_plugin"}
        return subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)

    assert [run(BINARY, "init", "--python").returncode for _ in range(2)] == [0, 2]
    assert "3 passed" in run(sys.executable, "-m", "pytest").stdout
    model.play(Turn(tool="refund_order", arguments='{"order_id": "A1", "cents": 4200}'))
    agent = run(sys.executable, "agent.py")
    assert "All done." in agent.stdout, agent.stderr
    assert "Refunded 4200 cents of A1" in json.dumps(model.requests[1])


def installed_by(requirement, found):
    wanted = {(canonicalize_name(requirement.name), extra) for extra in {"", *requirement.extras}} - found
    found |= wanted
    for name, extra in wanted:
        for more in map(Requirement, [] if name == "interlock-gateway" else importlib.metadata.requires(name) or []):
            if more.marker is None or more.marker.evaluate({"extra": extra}):
                installed_by(more, found)


@pytest.mark.parametrize("page", ["docs/adapters.md", "docs/recipes.md"])
def test_each_recipes_install_line_brings_what_it_imports(page):
    all_blocks = blocks(page)
    owners = importlib.metadata.packages_distributions()
    for (_, line), (language, code) in zip([("", ""), *all_blocks], all_blocks, strict=False):
        if language != "python" or code.startswith("# "):
            continue
        assert line.startswith("pip install "), code
        found = set()
        for package in shlex.split(line)[2:]:
            installed_by(Requirement(package), found)
        imported = set(re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE))
        for module in imported - {*sys.stdlib_module_names, "interlock", "shop"}:
            assert any((canonicalize_name(owner), "") in found for owner in owners[module]), (module, line)


def test_the_links_example_is_what_the_binary_says():
    [(_, dialogue)] = blocks("docs/link.md")
    with subprocess.Popen([BINARY, "link"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        for line in dialogue.splitlines():
            if line.startswith("→"):
                print(line[2:], file=child.stdin, flush=True)
            else:
                assert re.sub(r'"id":"[^"]+"', '"id":"…"', child.stdout.readline().strip()) == line[2:]
