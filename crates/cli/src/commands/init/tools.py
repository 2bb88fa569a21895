"""Two functions with contracts. They run in your process, but only when the gateway sends them a call."""

from interlock import Interlock, NoEffect

il = Interlock(name="shop")
ORDERS = {"A1": {"total_cents": 4200}, "A2": {"total_cents": 42000}}


@il.read
def lookup_order(order_id: str) -> dict[str, int]:
    """Look up one order by its number."""
    if order_id not in ORDERS:
        raise NoEffect("order_not_found", "No such order. Ask the customer for its number.")
    return ORDERS[order_id]


@il.write(
    # What makes two calls the same? An order is refunded once.
    idempotency={"identity": ["order_id"]},
    # Which calls wait for a person?
    approval={"when": "args.cents > 10000"},
    # What does the gateway look up itself, and what must hold?
    facts={"order": {"tool": lookup_order, "arguments": {"order_id": "args.order_id"}}},
    checks=[{"that": "args.cents <= facts.order.total_cents", "else": "It cost {facts.order.total_cents} cents."}],
)
def refund_order(order_id: str, cents: int) -> str:
    """Refund one order."""
    return f"Refunded {cents} cents of {order_id}"
