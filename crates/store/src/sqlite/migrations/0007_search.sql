-- See `Term` in the ledger. `terms` has them one after the other.
ALTER TABLE calls ADD created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE calls ADD terms BLOB;

-- See `blocks.rs`.
CREATE TABLE blocks (
    block    INTEGER PRIMARY KEY,
    earliest INTEGER NOT NULL,
    latest   INTEGER NOT NULL,
    terms    BLOB NOT NULL
) STRICT;

-- See `Entry` in the ledger.
CREATE TABLE entries (
    key        TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    record     TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX entries_of_kind ON entries (kind, key);
