-- Bindings in the order of their calls, and an index by name that is brought up to date in bulk. See names.rs.
CREATE TABLE names (
    call INTEGER NOT NULL,
    name BLOB NOT NULL,
    PRIMARY KEY (call, name)
) STRICT, WITHOUT ROWID;

-- `prefix` is a name's first eight bytes.
CREATE TABLE name_index (
    prefix BLOB NOT NULL,
    call   INTEGER NOT NULL,
    PRIMARY KEY (prefix, call)
) STRICT, WITHOUT ROWID;

-- What name_index has yet to get. No `seq` is ever used twice.
CREATE TABLE fresh_names (
    seq    INTEGER PRIMARY KEY AUTOINCREMENT,
    prefix BLOB NOT NULL,
    call   INTEGER NOT NULL
) STRICT;

INSERT INTO names SELECT call, name FROM bindings ORDER BY call;
INSERT OR IGNORE INTO name_index SELECT substr(name, 1, 8), call FROM bindings;
DROP TABLE bindings;

-- For the console's filters.
DROP INDEX calls_waiting;
CREATE INDEX calls_unusual ON calls (status) WHERE status != 'succeeded' AND status != 'running';
CREATE INDEX calls_of_tenant ON calls (tenant);
CREATE INDEX calls_of_tool ON calls (tool);
