-- See `Announcement` in the ledger, and `interlock_announce`.
CREATE TABLE interlock_feed (
    seq    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    call   text COLLATE "C" NOT NULL REFERENCES interlock_calls ON DELETE CASCADE,
    record text NOT NULL
);
CREATE INDEX ON interlock_feed (call);
