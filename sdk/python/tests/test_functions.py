"""Contracts, values and exceptions."""

import dataclasses
import datetime
import json
import os
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Literal

import pytest
from conftest import GATED, KEYLESS, ONCE, command, python
from interlock import CallError, Context, ContractError, Interlock, InterlockError, NoEffect
from pydantic import BaseModel, Field, field_validator


class Address(BaseModel):
    city: str

    @field_validator("city")
    @classmethod
    def is_known(cls, city):
        assert city != "Atlantis", "there is no such city"
        return city


@dataclasses.dataclass
class Receipt:
    amount: Decimal
    day: datetime.date
    scan: bytes
    serial: int


def test_the_schema_comes_from_the_signature_without_the_context(il):
    @il.read
    def find(context: Context, json: str, order: Literal["new", "old"] = "new", most: int = Field(5, le=9)):
        """Find things."""
        return [json, order, most, context.tenant, context.subject, context.run, context.attempt]

    with il.run("r1", tenant="acme", subject="ann") as run:
        tool = run.tools()[0]
        assert find("x") == ["x", "new", 5, "acme", "ann", "r1", 1]
        assert run.call("find", {"json": "x", "most": 10}).error.code == "arguments_invalid"
        assert run.call("find", {"json": "x", "context": {}}).error.code == "arguments_invalid"
    assert tool["description"].startswith("Find things.")
    assert list(tool["inputSchema"]["properties"]) == ["json", "order", "most"]
    assert tool["inputSchema"]["required"] == ["json"]


def test_values_are_exact_both_ways_and_in_a_replay(il, capfd):
    @il.write(**ONCE)
    def pay(amount: Decimal, day: datetime.date, scan: bytes, serial: int) -> Receipt:
        """Pay."""
        print('{"type":"close"}')
        return Receipt(amount, day, scan, serial)

    given = Receipt(Decimal("12345678901234567.891"), datetime.date(2027, 1, 31), b"\xfb\xff\x00", 2**70 + 1)
    assert [pay(**dataclasses.asdict(given)) for _ in range(2)] == [given, given]
    assert capfd.readouterr().out == '{"type":"close"}\n'
    answer = il.run("r").call("pay", dataclasses.asdict(given))
    assert answer.result == {"amount": str(given.amount), "day": "2027-01-31", "scan": "+/8A", "serial": 2**70 + 1}


@pytest.mark.parametrize("result", [object(), float("nan"), {"deep": {1j}.__iter__, "x": 1}])
def test_a_result_that_cannot_be_sent_still_counts_as_having_run(il, result):
    il.write(lambda: result, name="pay", description="Pay.", **ONCE)
    answer = il.run("r").call("pay")
    assert (answer.status, answer.result) == ("succeeded", None)
    assert "cannot be written as JSON" in answer.warnings[0]


def test_half_a_surrogate_pair_harms_nothing(il):
    echo = il.read(lambda text: text + "\ud800", name="echo", description="Echo.")
    assert il.run("r").call("echo", {"text": "\ud800"}).status == "refused"
    assert echo("a") == "a\ud800"


def test_a_program_gets_a_long_result_whole(il):
    @il.read(output={"max_bytes": 1000})
    def rows() -> list[int]:
        """List."""
        return list(range(2000))

    assert il.run("r").call("rows").page.next_offset == 1000
    assert rows() == list(range(2000))


def test_only_no_effect_or_unbuilt_arguments_make_a_write_failed(il, caplog):
    ran = []

    @il.write(**ONCE)
    def ship(to: Address):
        """Ship."""
        ran.append(to.city)
        if to.city == "Oslo":
            raise NoEffect("closed", "The port is closed.")
        if to.city == "Bern":
            raise NoEffect("approval_required", "It lies.")
        raise KeyError("s3cret")

    def ending(city):
        answer = il.run("r").call("ship", {"to": {"city": city}})
        assert "s3cret" not in json.dumps(answer)
        return answer.status, answer.error.code

    assert ending("Oslo") == ("failed", "closed")
    assert ending("Bern") == ("failed", "upstream_error")
    assert ending("Atlantis") == ("failed", "upstream_error")
    assert ending("Rome") == ending("Rome") == ("unknown", "outcome_unknown")
    assert ran == ["Oslo", "Bern", "Rome"]

    [unknown] = il.calls(status="unknown")
    assert "KeyError: 's3cret'" in caplog.text
    assert "KeyError: 's3cret'" in command("calls", "show", unknown.id).stdout
    assert il.resolve(unknown, happened=True, result=7, by="dana").status == "succeeded"
    assert ship(Address(city="Rome")) == 7


def test_a_functions_own_code_can_be_retried(il):
    @il.write(retry={"errors": ["busy"], "backoff": "1ms"}, **KEYLESS)
    def pay(context: Context):
        """Pay."""
        if context.attempt < 3:
            raise NoEffect("busy")
        return context.attempt

    assert pay() == 3


def test_a_key_is_asked_of_the_model_whether_or_not_the_function_takes_it(il):
    keyed = {"idempotency": {"key": "key"}, "approval": "never", "description": "Pay."}
    without = il.write(lambda cents: cents, name="without", **keyed)
    taking = il.write(lambda cents, key: key, name="taking", **keyed)
    assert (without(5, key="k"), taking(5, "k")) == (5, "k")
    assert il.run("r").call("without", {"cents": 5}).error.code == "idempotency_key_required"


def test_the_callable_goes_through_the_gateway_and_fn_does_not(il):
    pay = il.write(lambda cents: cents, name="pay", description="Pay.", **GATED)
    with pytest.raises(CallError) as raised:
        pay(5)
    assert raised.value.answer.status == "pending"
    assert pay.fn(5) == 5
    assert not hasattr(pay, "__wrapped__")


FINAL = {"reconcile": {"tool": "pay", "happened": "true", "final": True}}


@pytest.mark.parametrize(
    ("contract", "fault"),
    [
        ({"approval": "never"}, "does not answer `idempotency`"),
        ({"idempotency": "none"}, "does not answer `approval`"),
        ({**KEYLESS, "aproval": "always"}, "aproval"),
        ({**KEYLESS, "approval": {"when": "args.amount > 1"}}, "amount"),
        ({**KEYLESS, "on_unknown": FINAL}, "`final: true` cannot hold for a function"),
        ({**KEYLESS, "run": {"plugin": "shop"}}, "has no `run`"),
    ],
)
def test_a_fault_names_the_functions_file_and_line(il, contract, fault):
    @il.write(**contract)
    def pay(cents: int):
        """Pay."""

    with pytest.raises(ContractError) as raised:
        pay(1)
    assert f"{__file__}:{pay.fn.__code__.co_firstlineno}: " in str(raised.value)
    assert fault in str(raised.value)


@pytest.mark.parametrize("rule", [{"idempotency": {"identity": ["cents"]}}, {"approval": {"when": "has(args.cents)"}}])
def test_a_default_that_a_rule_would_miss_does_not_load(il, rule):
    il.write(lambda cents=50000: cents, name="pay", description="Pay.", **{**KEYLESS, **rule})
    with pytest.raises(ContractError, match="`cents` has a default"):
        il.start()


def test_a_uuid_has_one_spelling(il):
    @il.write(**ONCE)
    def pay(order: uuid.UUID):
        """Pay."""

    order = "0a1b2c3d-0000-4000-8000-00000000000f"
    statuses = [il.run("r").call("pay", {"order": text}).status for text in [order, order.upper()]]
    assert statuses == ["succeeded", "refused"]


def test_a_second_closure_does_not_replace_the_first(il):
    def declare():
        return il.write(lambda: None, name="drop", description="Drop.", **KEYLESS)

    declare()
    with pytest.raises(ContractError, match="already declared"):
        declare()


def test_a_write_has_the_safest_answers_unless_it_is_given_defaults():
    def contract(**settings):
        il = Interlock(**settings)
        il.write(lambda: None, name="pay", description="Pay.", **KEYLESS)
        pay = json.loads(il.catalog())["tools"]["pay"]
        return [pay[field] for field in ["safe_in", "retry", "rate_limit", "on_unknown", "rollback"]]

    assert contract() == ["loop", "none", "none", "hold", "irreversible"]
    assert contract(defaults={"write": {"on_unknown": "report"}})[3] == "report"


def test_a_function_can_be_declared_after_the_first_call(il):
    assert il.read(lambda: 1, name="one", description="One.")() == 1
    assert il.read(lambda: 2, name="two", description="Two.")() == 2


def test_the_printed_catalog_is_for_check_lock_and_test():
    desk = Path(__file__).parents[3] / "examples/support-desk-python"
    code = f"import runpy, sys; sys.path.append({str(desk)!r}); runpy.run_module('interlock', run_name='__main__')"
    Path("interlock.json").write_text(python(code, "catalog", "desk:il").stdout)
    step = {"call": "lookup_order", "arguments": {"order_id": "A9"}, "expect": {"error": "order_not_found"}}
    case = {"name": "Not found", "replies": {"lookup_order": {"error": "order_not_found"}}, "steps": [step]}
    Path("case.yaml").write_text(json.dumps({"version": 1, "cases": [case]}))
    for words in [["check"], ["lock"], ["test", "case.yaml"]]:
        ran = command(*words)
        assert ran.returncode == 0, ran
    assert "only its program runs" in command("serve", "--listen", "127.0.0.1:0").stderr


def test_a_binary_of_another_version_is_refused(il, monkeypatch):
    monkeypatch.setattr("interlock._link.VERSION", "0.0.1")
    with pytest.raises(InterlockError, match="Install both from one package"):
        il.start()
    assert not os.path.exists(".interlock")
