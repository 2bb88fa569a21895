-- See `Term` in the ledger. It is apart from the calls, so that a change of state indexes nothing anew.
CREATE TABLE interlock_search (
    seq        bigint PRIMARY KEY,
    created_at bigint NOT NULL,
    terms      integer[] NOT NULL
);
CREATE INDEX ON interlock_search USING gin (terms);
CREATE INDEX ON interlock_search (created_at);

CREATE OR REPLACE FUNCTION interlock_forget_call() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM interlock_bindings WHERE call = OLD.id;
    DELETE FROM interlock_events WHERE call = OLD.id;
    DELETE FROM interlock_members WHERE call = OLD.id;
    DELETE FROM interlock_search WHERE seq = OLD.seq;
    RETURN NULL;
END $$;

-- See `Entry` in the ledger.
CREATE TABLE interlock_entries (
    key        text COLLATE "C" PRIMARY KEY,
    kind       text COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    record     text NOT NULL
);
CREATE INDEX ON interlock_entries (kind, key);
