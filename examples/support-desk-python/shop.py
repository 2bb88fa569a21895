"""The shop's data. It does not deduplicate: it pays as often as it is asked."""

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone


@dataclass
class Order:
    order_id: str
    item: str
    total_cents: int
    status: str
    placed_at: datetime
    email: str


@dataclass
class Refund:
    reference: str
    tenant: str
    order_id: str
    amount_cents: int


def days_ago(days: int) -> datetime:
    return datetime.now(timezone.utc) - timedelta(days=days)


ORDERS = {
    "A1001": Order("A1001", "Stand mixer", 12500, "delivered", days_ago(5), "orders@alder.example"),
    "A1002": Order("A1002", "Baking trays", 4200, "delivered", days_ago(12), "orders@alder.example"),
    "A1003": Order("A1003", "Desk lamp", 6900, "delivered", days_ago(45), "hello@birch.example"),
    "A1004": Order("A1004", "Easel", 8900, "cancelled", days_ago(8), "hello@birch.example"),
}
ARTICLES = [
    "Refund policy: a delivered order can be refunded for 30 days after it was placed.",
    "Shipping times: orders leave within 2 working days, and delivery takes 3 to 5 more.",
]
refunds: list[Refund] = []
emails: list[tuple[str, str]] = []
