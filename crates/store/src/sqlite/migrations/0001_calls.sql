-- `record` is the whole call as JSON. The other columns repeat what queries need.
CREATE TABLE calls (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    tenant     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    is_write   INTEGER NOT NULL,
    status     TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    kept_until INTEGER NOT NULL,
    due_at     INTEGER,
    record     TEXT NOT NULL,
    output     TEXT
) STRICT;

CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX calls_waiting ON calls (status, seq) WHERE status IN ('pending', 'unknown');

-- The keys and identities under which a call is found again.
CREATE TABLE bindings (
    name BLOB NOT NULL,
    call INTEGER NOT NULL,
    PRIMARY KEY (name, call)
) STRICT, WITHOUT ROWID;

CREATE INDEX bindings_of_call ON bindings (call);

CREATE TABLE contracts (
    digest TEXT PRIMARY KEY,
    tool   TEXT NOT NULL,
    text   TEXT NOT NULL
) STRICT;
