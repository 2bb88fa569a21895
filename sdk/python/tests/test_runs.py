"""Runs, decisions and events."""

import queue
from pathlib import Path

import interlock
import pytest
import wire
from conftest import BINARY, GATED, KEYLESS, command
from interlock import Context, Interlock, InterlockError
from model import listening


def paying(il, **contract):
    paid = []

    @il.write(**contract)
    def pay(cents: int, context: Context):
        """Pay."""
        paid.append((context.tenant, context.run, cents))
        return len(paid)

    return pay, paid


def test_a_call_in_no_run_is_refused_once_a_run_has_named_a_tenant(il):
    pay, paid = paying(il, **KEYLESS)
    pay(1)
    with il.run("r1", tenant="acme"):
        pay(2)
    with pytest.raises(interlock.CallError, match="run_required"):
        pay(3)
    assert paid == [("default", None, 1), ("acme", "r1", 2)]


def test_a_tenant_that_was_not_found_is_not_the_default_one(il):
    with pytest.raises(TypeError, match="Leave it out"):
        il.run("r", tenant=None)


def test_generators_that_take_turns_cannot_write_in_each_others_tenant(il):
    pay, paid = paying(il, **KEYLESS)

    def stream(tenant):
        with il.run("r", tenant=tenant):
            yield
            yield pay(1)

    first = stream("acme")
    next(first)
    with pytest.raises(RuntimeError, match="Another generator"):
        next(stream("globex"))
    list(first)
    assert paid == [("acme", "r", 1)]


def test_require_run_refuses_from_the_start():
    with Interlock(require_run=True) as il, pytest.raises(interlock.CallError, match="run_required"):
        il.read(lambda: 1, name="one", description="One.")()


def test_an_approved_call_runs_with_its_own_run_and_so_do_the_calls_that_it_makes(il):
    pay, paid = paying(il, **KEYLESS)
    il.write(lambda cents: pay(cents), name="settle", description="Settle.", **GATED)
    answer = il.run("r1", tenant="acme").call("settle", {"cents": 5})
    with il.run("r2", tenant="other"):
        assert il.approve(answer, by="dana").result == 1
    assert paid == [("acme", "r1", 5)]


def test_admit_stops_before_the_send(il):
    _, paid = paying(il, idempotency="none", approval={"when": "args.cents > 100"})
    run = il.run("r")
    assert run.admit("pay", {"cents": 1}).status == "admitted"
    assert run.admit("pay", '{"cents": 1').error.code == "arguments_truncated"
    pending = run.admit("pay", {"cents": 500}, key="k")
    assert (pending.status, paid) == ("pending", [])
    il.approve(pending, by="dana")
    assert run.wait(pending).result == run.call("pay", {"cents": 500}, key="k").result == 1
    assert len(paid) == 1


def test_admit_sees_facts_and_budgets_and_reserves_nothing():
    Path("tools.yaml").write_text("version: 1\nbudgets: { day: { max: 10, per: 24h, over: approval } }")
    with Interlock(catalog="tools.yaml") as il:
        il.read(lambda: 6, name="price", description="Price.")
        paying(il, facts={"price": {"tool": "price"}}, spends={"day": "facts.price"}, **KEYLESS)
        run = il.run("r")
        statuses = [method("pay", {"cents": 1}).status for method in [run.admit, run.admit, run.call, run.admit]]
        assert statuses == ["admitted", "admitted", "succeeded", "pending"]


def test_only_its_own_user_withdraws_a_call_and_then_it_cannot_be_approved(il):
    _, paid = paying(il, **GATED)
    run = il.run("r", subject="ann")
    answer = run.call("pay", {"cents": 1})
    with pytest.raises(InterlockError, match="no call with this id"):
        il.run("r", subject="bob").withdraw(answer)
    assert run.withdraw(answer).error.code == "call_withdrawn"
    with pytest.raises(InterlockError, match="refused"):
        il.approve(answer, by="dana")
    again = run.call("pay", {"cents": 1})
    assert (again.status, again.id != answer.id, paid) == ("pending", True, [])


def test_only_its_own_user_confirms_a_call(il):
    _, paid = paying(il, **GATED | {"approval": {"by": "subject"}})
    answer = il.run("r", subject="ann").call("pay", {"cents": 1})
    with pytest.raises(InterlockError, match="no call with this id"):
        il.run("r", subject="bob").confirm(answer)
    with pytest.raises(InterlockError):
        il.approve(answer, by="dana")
    assert paid == []
    il.run("r", subject="ann").confirm(answer)
    again = il.run("r", subject="ann").call("pay", {"cents": 1})
    assert (again.status, paid) == ("succeeded", [("default", "r", 1)])


@pytest.mark.parametrize("shape", [wire.chat, wire.responses, wire.anthropic, wire.gemini])
def test_a_turn_is_taken_in_its_providers_shape(il, shape):
    _, paid = paying(il, **KEYLESS)
    run = il.run("r")
    assert run.turn(shape(wire.Turn(tool="pay", arguments='{"cents": 1}', ending="honest"), False)).cut
    turn = run.turn(shape(wire.Turn(tool="pay", arguments='{"cents": 12}'), False))
    assert (turn.calls[0].status, len(turn.messages), paid) == ("succeeded", 1, [("default", "r", 12)])


def test_an_approval_from_the_command_wakes_a_later_process():
    with Interlock() as first:
        paying(first, **GATED)
        answer = first.run("r1").call("pay", {"cents": 5})
    approved = command("calls", "approve", answer.id)
    assert approved.returncode == 0
    assert "runs once the program that has its function is running" in approved.stdout

    for settings, contract in [({"name": "other"}, GATED), ({}, {**GATED, "timeout": "9s"})]:
        with Interlock(**settings) as stranger:
            _, paid = paying(stranger, **contract)
            assert (stranger.run("r1").wait(answer, timeout=2).status, paid) == ("pending", [])

    with Interlock() as later:
        _, paid = paying(later, **GATED)
        woken, all_so_far = queue.Queue(), queue.Queue()
        later.on("call.settled", woken.put)
        event = woken.get(timeout=30)
        assert (event.call.id, event.call.run, event.call.status, len(paid)) == (answer.id, "r1", "succeeded", 1)
        later.on("call.pending", all_so_far.put, after="0")
        assert all_so_far.get(timeout=30).call.status == "pending"


def test_connect_gives_the_same_runs_over_a_remote_gateway():
    command("init")
    with listening(BINARY, "serve") as url:
        run = interlock.connect(url).run("r1", tenant="äcme")
        note = {"text": "Buy milk", "idempotency_key": "n-1"}
        assert [run.call("add_note", note).replayed for _ in range(2)] == [False, True]
        assert "add_note" in [tool["name"] for tool in run.tools("anthropic")]
        with pytest.raises(InterlockError, match="There is no agent"):
            interlock.connect(url, agent="nobody").run("r").tools()
    assert Path("notes.txt").read_text() == "Buy milk\n"
    assert run.call("add_note", note).error.message.startswith("Not executed. The gateway cannot be reached")
