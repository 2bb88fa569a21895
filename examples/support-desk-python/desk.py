"""The support desk as Python functions."""

from pathlib import Path
from typing import Annotated

import shop
from interlock import Context, Interlock, NoEffect
from pydantic import Field

il = Interlock(name="support-desk", catalog=Path(__file__).with_name("interlock.yaml"))


@il.read
def lookup_order(order_id: str) -> shop.Order:
    """Get one order by its number, such as A1001."""
    if order_id not in shop.ORDERS:
        raise NoEffect("order_not_found", "No such order. Ask the customer for its number.")
    return shop.ORDERS[order_id]


@il.read
def search_articles(query: str) -> list[str]:
    """Search the help centre. No match is an empty list."""
    return [article for article in shop.ARTICLES if query.lower() in article.lower()]


@il.read
def find_refunds(reference: str) -> list[shop.Refund]:
    """List the refunds that were made under one reference."""
    return [refund for refund in shop.refunds if refund.reference == reference]


@il.write(idempotency={"idempotent": True}, approval="always")
def cancel_refund(reference: str) -> None:
    """Cancel one refund before it is paid out."""
    shop.refunds[:] = [refund for refund in shop.refunds if refund.reference != reference]


@il.write(
    facts={"order": {"tool": lookup_order, "arguments": {"order_id": "args.order_id"}}},
    checks=[
        {"that": "facts.order.status == 'delivered'", "else": "The order is {facts.order.status}, not delivered."},
        {"that": "now - timestamp(facts.order.placed_at) < duration('720h')", "else": "It is over 30 days old."},
        {"that": "args.amount_cents <= facts.order.total_cents", "else": "It cost {facts.order.total_cents} cents."},
    ],
    approval={"when": "args.amount_cents > 10000", "shows": {"Item": "facts.order.item"}},
    spends={"refunds": "args.amount_cents"},
    idempotency={"identity": ["order_id"], "window": "30d"},
    on_unknown={
        "reconcile": {
            "tool": find_refunds,
            "arguments": {"reference": "call.id"},
            "happened": "size(result) > 0",
            "result": "result[0]",
            "after": "100ms",
        }
    },
    rollback={"tool": cancel_refund, "arguments": {"reference": "result.reference"}},
)
def refund_order(order_id: str, amount_cents: Annotated[int, Field(ge=1)], context: Context) -> shop.Refund:
    """Refund one delivered order, at most 30 days after it was placed."""
    refund = shop.Refund(context.id, context.tenant, order_id, amount_cents)
    shop.refunds.append(refund)
    return refund


@il.write(
    idempotency={"identity": "all", "window": "1h"},
    approval="always",
    rate_limit={"calls": 2, "per": "1h", "scope": "run"},
)
def send_email(to: str, text: str) -> None:
    """Send one email to a customer. It cannot be recalled."""
    shop.emails.append((to, text))
