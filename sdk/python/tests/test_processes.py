"""Crashes, forks, threads and event loops."""

import asyncio
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import GATED, KEYLESS, ONCE, child_of, command, eventually, is_alive, python
from interlock import Context

PAYING = """
import os, signal, sys, time
from conftest import child_of
from interlock import Interlock

il = Interlock()

@il.write(idempotency=IDEMPOTENCY, approval="never")
def pay(cents: int):
    '''Pay.'''
    with open("effects", "a") as effects:
        effects.write("paid\\n")
    if "die" in sys.argv:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.2)

print(child_of(il), flush=True)
"""


@pytest.mark.parametrize("idempotency", ["none", {"identity": "all"}])
def test_sigkill_inside_a_function_leaves_unknown_and_no_child(idempotency):
    program = PAYING.replace("IDEMPOTENCY", repr(idempotency)) + "print(il.run('r').call('pay', {'cents': 1}).status)"
    killed = python(program, "die")
    assert killed.returncode == -signal.SIGKILL, killed
    eventually(lambda: not is_alive(int(killed.stdout)))
    [call] = json.loads(command("calls", "list", "--json").stdout)["calls"]
    assert call["status"] == "unknown"
    assert python(program).stdout.split()[1] == "unknown"
    assert Path("effects").read_text() == "paid\n"


def test_four_forked_workers_give_one_effect_for_twins():
    forking = """
for _ in range(4):
    if os.fork() == 0:
        answer = il.run("r").call("pay", {"cents": 1})
        os.write(1, f"{child_of(il)} {answer.status}\\n".encode())
        os._exit(0)
for _ in range(4):
    os.wait()
assert il.run("r").call("pay", {"cents": 1}).replayed
"""
    ran = python(PAYING.replace("IDEMPOTENCY", "{'identity': 'all'}") + forking)
    assert ran.returncode == 0, ran
    children = {int(line.split()[0]) for line in ran.stdout.splitlines()}
    assert (len(children), ran.stdout.count("succeeded")) == (5, 4)
    assert Path("effects").read_text() == "paid\n"
    eventually(lambda: not any(map(is_alive, children)))


def test_if_the_child_dies_its_calls_are_unknown_and_the_next_starts_another(il):
    paid = []

    @il.write(**ONCE)
    def pay(cents: int):
        """Pay."""
        paid.append(cents)
        if cents == 1:
            os.kill(first_child, signal.SIGKILL)

    first_child = child_of(il)
    run = il.run("r")
    lost = run.call("pay", {"cents": 1})
    assert lost.status == "unknown"
    assert run.call("pay", {"cents": 2}).status == "succeeded"
    assert child_of(il) != first_child
    repeat = run.call("pay", {"cents": 1})
    assert (repeat.status, repeat.id, paid) == ("unknown", lost.id, [1, 2])


def test_a_blocking_function_stalls_no_other_call_and_its_late_answer_counts(il):
    may_end = threading.Event()
    il.write(lambda: may_end.wait(60), name="slow", description="Wait.", timeout="200ms", **ONCE)
    il.read(lambda: 1, name="quick", description="One.")

    async def main():
        run = il.run("r")
        slow = await run.acall("slow")
        assert slow.status == "unknown"
        assert (await run.acall("quick")).result == 1
        may_end.set()
        assert (await run.await_(slow)).result is True

    asyncio.run(main())


def test_an_async_function_runs_on_its_callers_loop_and_a_sync_call_there_raises(il):
    @il.write(**GATED)
    async def gated():
        """Say where."""
        return id(asyncio.get_running_loop())

    where = il.read(gated.fn, name="where")
    il.write(lambda: 1, name="with_fact", description="One.", facts={"it": {"tool": where}}, **KEYLESS)

    async def main():
        here, run = id(asyncio.get_running_loop()), il.run("r")
        assert await where() == here
        pending = await run.acall("gated")
        for blocking in [lambda: run.call("where"), lambda: il.approve(pending, by="dana"), lambda: run.wait(pending)]:
            with pytest.raises(RuntimeError, match="would block the event loop"):
                blocking()
        with pytest.raises(RuntimeError, match="that where needs"):
            run.call("with_fact")
        assert (await il.aapprove(pending, by="dana")).result == here

    asyncio.run(main())
    assert il.run("r").call("where").status == "succeeded"


def test_a_coroutine_from_a_plain_wrapper_is_awaited(il):
    il.write(lambda: asyncio.sleep(0, "paid"), name="pay", description="Pay.", **KEYLESS)
    assert il.run("r").call("pay").result == "paid"


def test_a_write_goes_on_when_its_caller_is_cancelled(il):
    paid = []

    async def main():
        has_begun, may_end = asyncio.Event(), asyncio.Event()

        @il.write(**KEYLESS)
        async def pay():
            """Pay."""
            has_begun.set()
            await may_end.wait()
            paid.append(1)

        caller = asyncio.create_task(pay())
        await has_begun.wait()
        caller.cancel()
        may_end.set()
        [call] = await il.acalls()
        assert (await il.run("r").await_(call)).status == "succeeded"

    asyncio.run(main())
    assert paid == [1]


def test_fifty_threads_keep_their_own_runs(il):
    everyone = threading.Barrier(50, timeout=60)

    @il.write(**KEYLESS)
    def whose(context: Context):
        """Say whose."""
        everyone.wait()
        return f"{context.tenant} {context.run}"

    def serve(user):
        with il.run(f"r{user}", tenant=f"t{user}"):
            return whose()

    with ThreadPoolExecutor(50) as threads:
        assert list(threads.map(serve, range(50))) == [f"t{user} r{user}" for user in range(50)]
