-- Names on their way from `recent_names` to `name_index`. See `names.rs`.
CREATE TABLE staged_names (
    prefix BLOB NOT NULL,
    call   INTEGER NOT NULL,
    PRIMARY KEY (prefix, call)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER forget_staged_names BEFORE DELETE ON calls BEGIN
    DELETE FROM staged_names
    WHERE call = old.seq AND prefix IN (SELECT substr(name, 1, 8) FROM names WHERE call = old.seq);
END;
