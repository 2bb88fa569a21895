-- The clock that all gateways share, in milliseconds since 1970.
CREATE FUNCTION interlock_now() RETURNS bigint LANGUAGE sql VOLATILE
    AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint';

-- `record` is the whole call as JSON; jsonb would respell its numbers. The other columns repeat what queries need.
CREATE TABLE interlock_calls (
    seq        bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    id         text COLLATE "C" PRIMARY KEY,
    tenant     text COLLATE "C" NOT NULL,
    subject    text COLLATE "C" NOT NULL,
    tool       text COLLATE "C" NOT NULL,
    run        text COLLATE "C",
    is_write   boolean NOT NULL,
    status     text COLLATE "C" NOT NULL,
    updated_at bigint NOT NULL,
    kept_until bigint NOT NULL,
    due_at     bigint,
    record     text NOT NULL,
    output     text
);
CREATE INDEX ON interlock_calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON interlock_calls (status, seq) WHERE status NOT IN ('succeeded', 'running');
CREATE INDEX ON interlock_calls (run, seq) WHERE run IS NOT NULL;
CREATE INDEX ON interlock_calls (tenant, seq);
CREATE INDEX ON interlock_calls (tool, seq);

-- The keys, identities and runs under which a call is found again.
CREATE TABLE interlock_bindings (
    name bytea NOT NULL,
    call text COLLATE "C" NOT NULL,
    PRIMARY KEY (name, call)
);
CREATE INDEX ON interlock_bindings (call);

CREATE TABLE interlock_runs (
    seq        bigint GENERATED ALWAYS AS IDENTITY,
    name       bytea PRIMARY KEY,
    tenant     text COLLATE "C" NOT NULL,
    subject    text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    updated_at bigint NOT NULL,
    record     text NOT NULL
);
CREATE INDEX ON interlock_runs (tenant, subject, id);

-- The recent calls under each rate limit.
CREATE TABLE interlock_meters (
    name       bytea PRIMARY KEY,
    expires_at bigint NOT NULL,
    record     text NOT NULL
);

CREATE TABLE interlock_contracts (
    digest text PRIMARY KEY,
    tool   text NOT NULL,
    text   text NOT NULL
);
