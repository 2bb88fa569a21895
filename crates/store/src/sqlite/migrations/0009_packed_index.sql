-- These two take the place of `name_index`. See `names/index.rs`. `migrate.rs` fills them.
CREATE TABLE index_fingerprints (
    bucket INTEGER PRIMARY KEY,
    packed BLOB NOT NULL
) STRICT;
CREATE TABLE index_calls (
    bucket INTEGER PRIMARY KEY,
    packed BLOB NOT NULL
) STRICT;

-- One row. See `names/merge.rs`.
CREATE TABLE merges (
    -- No later row of `recent_names` has been merged since this table was made.
    merged_to  INTEGER NOT NULL,
    next_slice INTEGER NOT NULL
) STRICT;
INSERT INTO merges VALUES (0, 0);

-- A name leaves the index as a marked entry, through these two tables.
ALTER TABLE recent_names ADD may_be_stale INTEGER NOT NULL DEFAULT 0;
ALTER TABLE staged_names ADD may_be_stale INTEGER NOT NULL DEFAULT 0;

DROP TRIGGER forget_staged_names;
DROP TRIGGER forget_call;
CREATE TRIGGER forget_call AFTER DELETE ON calls BEGIN
    DELETE FROM names WHERE call = old.seq;
    DELETE FROM outputs WHERE call = old.seq;
    DELETE FROM events WHERE call = old.seq;
    DELETE FROM members WHERE call = old.seq;
END;
