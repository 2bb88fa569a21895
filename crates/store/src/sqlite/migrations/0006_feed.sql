-- See `Announcement` in the ledger. No `seq` is ever used twice, since readers keep them as cursors.
CREATE TABLE feed (
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    call   INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX feed_of_call ON feed (call);

CREATE TRIGGER forget_feed AFTER DELETE ON calls BEGIN
    DELETE FROM feed WHERE call = old.seq;
END;
