import pytest
import shop
from desk import il, lookup_order, refund_order
from interlock import CallError


@pytest.fixture
def run(fresh_ledger, monkeypatch):
    monkeypatch.setattr(shop, "refunds", [])
    monkeypatch.setattr(shop, "emails", [])
    with il.run("ticket-7", tenant="acme") as run:
        yield run


def test_a_repeat_pays_once(run):
    assert refund_order("A1002", 4200) == refund_order("A1002", 4200)
    assert [(refund.tenant, refund.amount_cents) for refund in shop.refunds] == [("acme", 4200)]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ('{"order_id": "A1002", "amount_cents": 42', "arguments_truncated"),
        ({"order_id": "A1002", "amount_cents": 0}, "arguments_invalid"),
        ({"order_id": "A1002", "amount_cents": 4201}, "check_failed"),
        ({"order_id": "A1003", "amount_cents": 100}, "check_failed"),
        ({"order_id": "A1004", "amount_cents": 100}, "check_failed"),
        ({"order_id": "A9999", "amount_cents": 100}, "fact_unavailable"),
    ],
)
def test_a_wrong_refund_is_refused(run, arguments, code):
    assert run.call("refund_order", arguments).error.code == code
    assert shop.refunds == []


def test_a_large_refund_waits_for_a_person_and_can_be_undone(run):
    answer = run.call("refund_order", {"order_id": "A1001", "amount_cents": 12500})
    assert (answer.status, shop.refunds) == ("pending", [])
    assert not run.finish("RESOLVED: refunded").accepted
    assert run.finish("REFUND_PROPOSED: 125 euros", close=False).accepted

    assert il.approve(answer, by="dana").status == "succeeded"
    assert len(shop.refunds) == 1
    assert il.rollback(answer, by="dana").status == "rolled_back"
    assert shop.refunds == []


def test_a_refund_whose_reply_is_lost_is_found_again(run, monkeypatch):
    class Flaky(list):
        def append(self, refund):
            super().append(refund)
            raise ConnectionResetError

    monkeypatch.setattr(shop, "refunds", Flaky())
    assert [refund_order("A1002", 4200)] == shop.refunds


def test_a_withdrawn_email_is_never_sent(run):
    answer = run.call("send_email", {"to": "orders@alder.example", "text": "Sorry."})
    assert run.withdraw(answer).error.code == "call_withdrawn"
    assert shop.emails == []


def test_an_unknown_order_says_so(run):
    with pytest.raises(CallError, match="order_not_found"):
        lookup_order("A9999")
