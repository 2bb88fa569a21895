-- What is reserved of each budget, by slice of time. See `Charge` in the ledger. An amount is
-- decimal text, since SQLite's own sums would round.
CREATE TABLE sums (
    account    BLOB NOT NULL,
    slice      INTEGER NOT NULL,
    dated      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    amount     TEXT NOT NULL,
    PRIMARY KEY (account, slice)
) STRICT, WITHOUT ROWID;
