ALTER TABLE calls ADD COLUMN run TEXT;

CREATE INDEX calls_of_run ON calls (run) WHERE run IS NOT NULL;

-- A run's operations are bound to its `name`.
CREATE TABLE runs (
    seq        INTEGER PRIMARY KEY,
    tenant     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    id         TEXT NOT NULL,
    name       BLOB NOT NULL,
    updated_at INTEGER NOT NULL,
    record     TEXT NOT NULL,
    UNIQUE (tenant, subject, id)
) STRICT;

-- The recent calls under each rate limit.
CREATE TABLE meters (
    name       BLOB PRIMARY KEY,
    expires_at INTEGER NOT NULL,
    record     TEXT NOT NULL
) STRICT;
