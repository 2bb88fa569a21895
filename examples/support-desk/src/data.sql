CREATE TABLE customers (id TEXT PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL UNIQUE);
CREATE TABLE orders (
    id          TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers,
    item        TEXT NOT NULL,
    total_cents INTEGER NOT NULL,
    status      TEXT NOT NULL,
    placed_on   TEXT NOT NULL
);
CREATE TABLE articles (id TEXT PRIMARY KEY, title TEXT NOT NULL, body TEXT NOT NULL);
-- Nothing here is unique but the id: the shop pays as often as it is asked.
CREATE TABLE refunds (
    id           INTEGER PRIMARY KEY,
    tenant_id    TEXT NOT NULL,
    order_id     TEXT NOT NULL REFERENCES orders,
    amount_cents INTEGER NOT NULL,
    reason       TEXT,
    reference    TEXT,
    status       TEXT NOT NULL DEFAULT 'issued'
);
CREATE TABLE emails (id INTEGER PRIMARY KEY, tenant_id TEXT NOT NULL, recipient TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL);

INSERT INTO customers VALUES
    ('C1', 'Alder Bakery', 'orders@alder.example'),
    ('C2', 'Birch Studio', 'hello@birch.example'),
    ('C3', 'Cedar Clinic', 'office@cedar.example'),
    ('C4', 'Dogwood School', 'admin@dogwood.example'),
    ('C5', 'Elm Workshop', 'shop@elm.example');

INSERT INTO orders VALUES
    ('A1001', 'C1', 'Stand mixer', 12500, 'delivered', date('now', '-5 days')),
    ('A1002', 'C1', 'Baking trays', 4200, 'delivered', date('now', '-12 days')),
    ('A1003', 'C2', 'Desk lamp', 6900, 'delivered', date('now', '-45 days')),
    ('A1004', 'C2', 'Easel', 8900, 'cancelled', date('now', '-8 days')),
    ('A1005', 'C3', 'Office chair', 34900, 'delivered', date('now', '-20 days')),
    ('A1006', 'C3', 'Label printer', 7900, 'shipped', date('now', '-2 days')),
    ('A1007', 'C4', 'Whiteboard', 9900, 'delivered', date('now', '-30 days')),
    ('A1008', 'C4', 'Projector', 48000, 'delivered', date('now', '-31 days')),
    ('A1009', 'C5', 'Clamp set', 2500, 'delivered', date('now', '-3 days')),
    ('A1010', 'C5', 'Bench vice', 15900, 'cancelled', date('now', '-60 days'));

INSERT INTO articles VALUES
    ('H1', 'Refund policy', 'A delivered order can be refunded for 30 days after it was placed. The money is back within 5 working days.'),
    ('H2', 'Shipping times', 'Orders leave within 2 working days. Delivery takes 3 to 5 more, and tracking is sent by email.'),
    ('H3', 'Cancelling an order', 'An order can be cancelled until it ships. A cancelled order is refunded automatically.'),
    ('H4', 'Damaged items', 'Send a photo of the damage within 7 days, and choose between a replacement and a refund.'),
    ('H5', 'Invoices', 'Each invoice is sent by email on the day of shipping, and can be downloaded from your account.');
