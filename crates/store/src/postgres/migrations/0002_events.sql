-- The tables of the second format. `migrate.rs` fills them from the old ones.

-- In the order in which a gateway of the first format takes them.
LOCK TABLE interlock_runs, interlock_calls, interlock_bindings, interlock_meters;

-- `intent` never changes, and `record` changes with `version`. `story` has the events of the call's
-- first commit, so that a read takes one row.
ALTER TABLE interlock_calls
    ADD version    bigint NOT NULL DEFAULT 1,
    ADD joined_at  bigint NOT NULL DEFAULT 0,
    ADD work       text COLLATE "C",
    ADD work_at    bigint,
    ADD is_damaged boolean NOT NULL DEFAULT false,
    ADD story      text,
    ADD intent     text NOT NULL DEFAULT '';
ALTER TABLE interlock_calls ALTER intent DROP DEFAULT;
CREATE INDEX ON interlock_calls (work, work_at) WHERE work IS NOT NULL;

-- `record` is an array: the events of one commit.
CREATE TABLE interlock_events (
    call        text COLLATE "C" NOT NULL,
    seq         bigint GENERATED ALWAYS AS IDENTITY,
    is_join     boolean NOT NULL,
    repeated_in text COLLATE "C",
    record      text NOT NULL,
    PRIMARY KEY (call, seq)
);
CREATE INDEX ON interlock_events (repeated_in) WHERE repeated_in IS NOT NULL;

CREATE TABLE interlock_run_states (
    seq              bigint GENERATED ALWAYS AS IDENTITY,
    name             bytea PRIMARY KEY,
    tenant           text COLLATE "C" NOT NULL,
    subject          text COLLATE "C" NOT NULL,
    id               text COLLATE "C" NOT NULL,
    version          bigint NOT NULL,
    revision         bigint NOT NULL,
    calls_made       bigint NOT NULL,
    last_admitted_at bigint NOT NULL,
    updated_at       bigint NOT NULL,
    record           text NOT NULL
);
CREATE INDEX ON interlock_run_states (tenant, id, subject);

CREATE TABLE interlock_run_events (
    run    bytea NOT NULL,
    seq    bigint GENERATED ALWAYS AS IDENTITY,
    record text NOT NULL,
    PRIMARY KEY (run, seq)
);

-- A run's calls, each with the run's revision and its own version when its status last changed.
CREATE TABLE interlock_members (
    call         text COLLATE "C" NOT NULL,
    run          bytea NOT NULL,
    revision     bigint NOT NULL,
    version      bigint NOT NULL,
    orchestrates boolean NOT NULL,
    tool         text COLLATE "C" NOT NULL,
    PRIMARY KEY (call, run)
);
CREATE INDEX ON interlock_members (run, revision);

-- The clock that all gateways share, in milliseconds since 1970.
CREATE FUNCTION interlock_clock() RETURNS bigint LANGUAGE sql VOLATILE
    AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint';

-- A gateway of the first format calls this in each transaction.
CREATE OR REPLACE FUNCTION interlock_now() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'a newer Interlock has upgraded this ledger; upgrade this gateway';
END $$;

CREATE FUNCTION interlock_forget_call() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM interlock_bindings WHERE call = OLD.id;
    DELETE FROM interlock_events WHERE call = OLD.id;
    DELETE FROM interlock_members WHERE call = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_call AFTER DELETE ON interlock_calls
    FOR EACH ROW EXECUTE FUNCTION interlock_forget_call();

CREATE FUNCTION interlock_forget_run() RETURNS trigger LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM interlock_run_events WHERE run = OLD.name;
    DELETE FROM interlock_members WHERE run = OLD.name;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_run AFTER DELETE ON interlock_run_states
    FOR EACH ROW EXECUTE FUNCTION interlock_forget_run();
