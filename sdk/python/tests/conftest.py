import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from interlock import Interlock
from model import Model

ROOT = Path(__file__).parents[3]
BINARY = os.environ.setdefault("INTERLOCK_BINARY", str(ROOT / "target/debug/interlock"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    str(ROOT / folder) for folder in ["sdk/python", "sdk/python/tests", "tests/peers/models"]
)
KEYLESS = {"idempotency": "none", "approval": "never"}
ONCE = {"idempotency": {"identity": "all"}, "approval": "never"}
GATED = {"idempotency": "none", "approval": "always"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def il(folder):
    with Interlock() as il:
        yield il


@pytest.fixture(scope="session")
def model():
    return Model()


def python(code, *arguments):
    """Runs a program of its own, to its end."""
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def command(*words):
    return subprocess.run([BINARY, *words], capture_output=True, text=True, timeout=60)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not (value := holds()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.02)
    return value


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def child_of(il):
    il.start()
    return il._link.get_ready()._process.pid
