"""What a contract costs a Python function, beside a DBOS workflow. Each keeps its records in an SQLite file."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import chdir

ROUNDS = 5
SECONDS = 1
THREADS = 32
FIRST_CALL = {
    "Interlock": """
from interlock import Interlock
@Interlock().read
def look(number: int) -> int:
    "Look."
    return number
assert look(1) == 1
""",
    "DBOS": """
from dbos import DBOS
DBOS(config={"name": "first", "system_database_url": "sqlite:///first.db", "log_level": "ERROR"})
@DBOS.workflow()
def look(number: int) -> int:
    return number
DBOS.launch()
assert look(1) == 1
""",
}

Function = Callable[[int], int]
numbers = itertools.count()


def bare(number: int) -> int:
    """Give the number back."""
    return number


def under_interlock() -> tuple[Function, Function]:
    from interlock import Interlock

    il = Interlock()
    return il.read(bare, name="look"), il.write(bare, name="pay", idempotency={"identity": "all"}, approval="never")


def under_dbos() -> Function:
    """The least that gives a write an id and a recorded result: a workflow with no step."""
    from dbos import DBOS, SetWorkflowID

    DBOS(config={"name": "bench", "system_database_url": "sqlite:///dbos.db", "log_level": "ERROR"})
    workflow = DBOS.workflow()(bare)
    DBOS.launch()

    def pay(number: int) -> int:
        with SetWorkflowID(str(number)):
            return int(workflow(number))

    return pay


def times_of(function: Function) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        number = next(numbers)
        assert function(number) == number
        times.append(time.perf_counter() - start)
    return times


def rate_of(function: Function) -> float:
    counts: list[int] = []
    threads = [threading.Thread(target=lambda: counts.append(len(times_of(function)))) for _ in range(THREADS)]
    start = time.perf_counter()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(counts) == THREADS, "a call has failed"
    return sum(counts) / (time.perf_counter() - start)


def first_call(code: str) -> float:
    timed = f"import os, time\nstart = time.perf_counter()\n{code}print(time.perf_counter() - start, flush=True)\n"
    # The gateway's process outlives the program by a moment, so its folder stays until the end.
    folder = tempfile.mkdtemp(dir=".")
    return float(subprocess.check_output([sys.executable, "-c", timed + "os._exit(0)"], cwd=folder))


def main() -> None:
    for name, code in FIRST_CALL.items():
        seconds = statistics.median(first_call(code) for _ in range(ROUNDS))
        print(f"{name}: import and first call, on a new store: {seconds * 1000:.0f} ms")
    read, write = under_interlock()
    functions = {"bare": bare, "Interlock, a read": read, "Interlock, a write": write, "DBOS": under_dbos()}
    rounds = [
        {name: (statistics.median(times_of(f)), rate_of(f)) for name, f in functions.items()} for _ in range(ROUNDS)
    ]
    print(f"| | p50 on one thread | calls/s on {THREADS} threads |")
    for name in functions:
        latency, rate = (statistics.median(one[name][figure] for one in rounds) for figure in (0, 1))
        print(f"| {name} | {latency * 1000:.3f} ms | {rate:,.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch, chdir(scratch):
        main()
