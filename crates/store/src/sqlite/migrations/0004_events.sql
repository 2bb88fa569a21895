-- The tables of the second format. `migrate.rs` fills them from the old ones.
DROP INDEX calls_due;
DROP INDEX calls_of_run;
DROP INDEX calls_unusual;
DROP INDEX calls_of_tenant;
DROP INDEX calls_of_tool;
ALTER TABLE calls RENAME TO old_calls;
ALTER TABLE runs RENAME TO old_runs;
ALTER TABLE fresh_names RENAME TO recent_names;

-- `intent` never changes, and `record` changes with `version`. The columns before them repeat what
-- queries need.
CREATE TABLE calls (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    version    INTEGER NOT NULL,
    tenant     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    tool       TEXT NOT NULL,
    run        TEXT,
    is_write   INTEGER NOT NULL,
    status     TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    joined_at  INTEGER NOT NULL DEFAULT 0,
    kept_until INTEGER NOT NULL,
    due_at     INTEGER,
    work       TEXT,
    work_at    INTEGER,
    is_damaged INTEGER NOT NULL DEFAULT 0,
    record     TEXT NOT NULL,
    -- The events of its first commit, so that a read takes one row.
    story      TEXT,
    intent     TEXT NOT NULL,
    output     TEXT
) STRICT;
CREATE INDEX calls_due ON calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX calls_with_work ON calls (work, work_at, tenant, tool) WHERE work IS NOT NULL;
CREATE INDEX calls_unusual ON calls (status) WHERE status != 'succeeded' AND status != 'running';
CREATE INDEX calls_of_run ON calls (run) WHERE run IS NOT NULL;
CREATE INDEX calls_of_tenant ON calls (tenant);
CREATE INDEX calls_of_tool ON calls (tool);

-- A large output is kept apart, so that a change of state does not write it again.
CREATE TABLE outputs (
    call INTEGER PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

-- `record` is an array: the events of one commit.
CREATE TABLE events (
    call        INTEGER NOT NULL,
    place       INTEGER NOT NULL,
    is_join     INTEGER NOT NULL,
    repeated_in TEXT,
    record      TEXT NOT NULL,
    PRIMARY KEY (call, place)
) STRICT, WITHOUT ROWID;
CREATE INDEX events_of_repeats ON events (repeated_in) WHERE repeated_in IS NOT NULL;

CREATE TABLE runs (
    seq              INTEGER PRIMARY KEY,
    tenant           TEXT NOT NULL,
    id               TEXT NOT NULL,
    subject          TEXT NOT NULL,
    name             BLOB NOT NULL UNIQUE,
    version          INTEGER NOT NULL,
    revision         INTEGER NOT NULL,
    calls_made       INTEGER NOT NULL,
    last_admitted_at INTEGER NOT NULL,
    updated_at       INTEGER NOT NULL,
    record           TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_id ON runs (tenant, id, subject);

CREATE TABLE run_events (
    seq    INTEGER PRIMARY KEY,
    run    INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX events_of_run ON run_events (run);

-- A run's calls, each with the run's revision and its own version when its status last changed.
CREATE TABLE members (
    call         INTEGER NOT NULL,
    run          INTEGER NOT NULL,
    revision     INTEGER NOT NULL,
    version      INTEGER NOT NULL,
    orchestrates INTEGER NOT NULL,
    tool         TEXT NOT NULL,
    PRIMARY KEY (call, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_revision ON members (run, revision);

CREATE TRIGGER forget_call AFTER DELETE ON calls BEGIN
    DELETE FROM name_index
    WHERE call = old.seq AND prefix IN (SELECT substr(name, 1, 8) FROM names WHERE call = old.seq);
    DELETE FROM names WHERE call = old.seq;
    DELETE FROM outputs WHERE call = old.seq;
    DELETE FROM events WHERE call = old.seq;
    DELETE FROM members WHERE call = old.seq;
END;

CREATE TRIGGER forget_run AFTER DELETE ON runs BEGIN
    DELETE FROM run_events WHERE run = old.seq;
    DELETE FROM members WHERE run = old.seq;
END;

-- A gateway of the first format reads this before each write. A view cannot raise an error, but a
-- bad JSON path does, and is quoted in it.
CREATE VIEW fresh_names (prefix, seq) AS
SELECT json_extract('{}', 'a newer Interlock has upgraded this ledger; upgrade this gateway'),
       9223372036854775807;
