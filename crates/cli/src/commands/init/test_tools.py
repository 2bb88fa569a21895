"""The contracts, tested with no model. `fresh_ledger` comes with the package."""

import pytest
from tools import il


@pytest.fixture
def run(fresh_ledger):
    with il.run("test") as run:
        yield run


def test_a_repeat_refunds_nothing_twice(run):
    assert not run.call("refund_order", {"order_id": "A1", "cents": 4200}).replayed
    assert run.call("refund_order", {"order_id": "A1", "cents": 4200}).replayed


def test_no_more_is_refunded_than_was_paid(run):
    assert run.call("refund_order", {"order_id": "A1", "cents": 4201}).error.code == "check_failed"


def test_a_large_refund_waits_for_a_person(run):
    answer = run.call("refund_order", {"order_id": "A2", "cents": 42000})
    assert answer.status == "pending"
    assert il.approve(answer, by="dana").status == "succeeded"
