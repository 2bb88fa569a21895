-- `Store::commit`, as one statement, so that no lock is held while a gateway thinks. `plan.rs` makes
-- its arguments. `check.rs` does the same for the other stores.

-- How long until a limit allows another call. If it does now, this gives null, and with `counts` it
-- counts the call. It is `Meter::spend` of the ledger, on the arrays of `migrations/0002_finish.sql`.
CREATE OR REPLACE FUNCTION interlock_meter(spend jsonb, now_ms bigint, counts boolean) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    meter bytea := decode(spend->>'name', 'hex');
    per_ms bigint := spend->'per_ms';
    most bigint := spend->'calls';
    slice_times bigint[];
    slice_totals bigint[];
    oldest integer;
    newest integer;
BEGIN
    SELECT times, totals INTO slice_times, slice_totals FROM interlock_meters WHERE name = meter;
    IF NOT FOUND OR per_ms = 0 THEN
        slice_times := '{}';
        slice_totals := '{0}';
    END IF;
    oldest := width_bucket(now_ms - per_ms, slice_times) + 1;
    newest := cardinality(slice_times);
    IF slice_totals[newest + 1] - slice_totals[oldest] >= most THEN
        RETURN slice_times[width_bucket(slice_totals[newest + 1] - most, slice_totals)] + per_ms - now_ms;
    END IF;
    IF NOT counts THEN
        RETURN NULL;
    END IF;

    IF newest >= oldest
        AND slice_times[newest] / (spend->'slice_ms')::bigint >= now_ms / (spend->'slice_ms')::bigint
    THEN
        slice_times[newest] := greatest(slice_times[newest], now_ms);
        slice_totals[newest + 1] := slice_totals[newest + 1] + 1;
    ELSE
        slice_times := slice_times || now_ms;
        slice_totals := slice_totals || (slice_totals[newest + 1] + 1);
    END IF;
    INSERT INTO interlock_meters (name, expires_at, times, totals)
    VALUES (meter, now_ms + per_ms, slice_times[oldest:], slice_totals[oldest:])
    ON CONFLICT (name) DO UPDATE
    SET expires_at = excluded.expires_at, times = excluded.times, totals = excluded.totals;
    RETURN NULL;
END $$;

-- Counts a call under each of its limits. False if one of them was reached.
CREATE OR REPLACE FUNCTION interlock_spend(spends jsonb, now_ms bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    is_within boolean := true;
BEGIN
    FOR place IN 0 .. jsonb_array_length(spends) - 1 LOOP
        IF interlock_meter(spends->place, now_ms, (spends->place->'is_first_of_meter')::boolean) IS NOT NULL THEN
            is_within := false;
        END IF;
    END LOOP;
    RETURN is_within;
END $$;

-- The sums that are above their ceilings, or null if none is. See `Ceiling` in the ledger.
CREATE OR REPLACE FUNCTION interlock_overruns(ceilings jsonb, now_ms bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
BEGIN
    RETURN (
        SELECT jsonb_agg(jsonb_build_object('account', item->>'account', 'used', used::text))
        FROM jsonb_array_elements(ceilings) item, LATERAL (
            SELECT coalesce(sum(amount), 0) AS used FROM interlock_sums
            WHERE account = decode(item->>'account', 'hex') AND dated > now_ms - (item->'per_ms')::bigint) total
        WHERE used > (item->>'most')::numeric);
END $$;

-- It is `Slice::charged` of `sums.rs`.
CREATE OR REPLACE FUNCTION interlock_charge(charge jsonb, now_ms bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    charged bytea := decode(charge->>'account', 'hex');
    slice_start bigint := charge->'slice';
    change numeric := charge->>'amount';
    per_ms bigint := charge->'per_ms';
BEGIN
    IF change < 0 THEN
        UPDATE interlock_sums SET amount = greatest(amount + change, 0)
        WHERE account = charged AND slice = slice_start;
        RETURN;
    END IF;
    INSERT INTO interlock_sums AS kept VALUES (charged, slice_start, now_ms, now_ms + per_ms, change)
    ON CONFLICT (account, slice) DO UPDATE SET
        dated = greatest(kept.dated, now_ms),
        expires_at = greatest(kept.dated, now_ms) + per_ms,
        amount = kept.amount + change;
END $$;

-- The revision of the run, or null if it is not as expected. See `ExpectedRun` in the ledger.
CREATE OR REPLACE FUNCTION interlock_check_run(key jsonb, expected jsonb) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    found_run interlock_run_states;
    history jsonb := expected->'history';
    since bigint := coalesce((history->'since')::bigint, 0);
BEGIN
    SELECT * INTO found_run FROM interlock_newest_run(key);
    IF NOT FOUND THEN
        RETURN CASE WHEN (expected->'version')::bigint = 0 AND since = 0 THEN 0 END;
    END IF;
    IF found_run.id != expected->>'id'
        OR found_run.version != (expected->'version')::bigint
        OR found_run.revision < since
        OR found_run.last_admitted_at < (expected->'admitted_from')::bigint
        OR found_run.last_admitted_at >= (expected->'admitted_before')::bigint
        OR found_run.calls_made >= (expected->'calls_below')::bigint
    THEN
        RETURN NULL;
    END IF;
    IF history IS NOT NULL AND found_run.revision > since AND EXISTS (
        SELECT FROM interlock_members
        WHERE run = found_run.name AND revision > since
            AND (orchestrates OR coalesce(history->'tools' ? tool, true))
            AND version > coalesce((history->'known'->call)::bigint, 0))
    THEN
        RETURN NULL;
    END IF;
    RETURN found_run.revision;
END $$;

-- Says whether a commit may be written, as `Outcome` in `plan.rs`.
CREATE OR REPLACE FUNCTION interlock_check(plan jsonb, now_ms bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
    run_revision bigint := 0;
    wait_ms bigint;
    longest jsonb;
BEGIN
    FOR place IN 0 .. jsonb_array_length(plan->'versions') - 1 LOOP
        item := plan->'versions'->place;
        IF coalesce((SELECT version FROM interlock_calls WHERE id = item->>0), 0) != (item->1)::bigint THEN
            RETURN '"conflict"';
        END IF;
    END LOOP;
    FOR place IN 0 .. jsonb_array_length(plan->'names') - 1 LOOP
        item := plan->'names'->place;
        PERFORM FROM interlock_bindings WHERE name = decode(item->>0, 'hex') AND NOT item->1 ? call;
        IF FOUND THEN
            RETURN '"conflict"';
        END IF;
    END LOOP;
    IF plan ? 'expected_run' THEN
        run_revision := interlock_check_run(plan->'expected_run'->'key', plan->'expected_run');
        IF run_revision IS NULL THEN
            RETURN '"conflict"';
        END IF;
    END IF;
    FOR place IN 0 .. jsonb_array_length(plan->'spends') - 1 LOOP
        wait_ms := interlock_meter(plan->'spends'->place, now_ms, false);
        IF wait_ms >= coalesce((longest->'wait_ms')::bigint, 0) THEN
            longest := jsonb_build_object('index', place, 'wait_ms', wait_ms);
        END IF;
    END LOOP;
    IF longest IS NOT NULL THEN
        RETURN jsonb_build_object('limited', longest);
    END IF;
    IF plan ? 'ceilings' THEN
        item := interlock_overruns(plan->'ceilings', now_ms);
        IF item IS NOT NULL THEN
            RETURN jsonb_build_object('over_budget', item);
        END IF;
    END IF;
    RETURN jsonb_build_object('committed', run_revision);
END $$;

CREATE OR REPLACE FUNCTION interlock_write_call(item jsonb, new_output text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    call_id text := item->>'id';
    new_version bigint := item->'version';
    was_joined boolean;
    run_name bytea;
    new_revision bigint;
    new_seq bigint;
BEGIN
    IF new_version = 1 THEN
        INSERT INTO interlock_calls (id, tenant, subject, tool, run, is_write, status, updated_at,
            kept_until, due_at, work, work_at, record, story, intent, output)
        VALUES (call_id, item->>'tenant', item->>'subject', item->>'tool', item->>'run',
            (item->'is_write')::boolean, item->>'status', (item->'updated_at')::bigint,
            (item->'kept_until')::bigint, (item->>'due_at')::bigint, item->>'work',
            (item->>'work_at')::bigint, item->>'record', item->>'events', item->>'intent', new_output)
        RETURNING seq INTO new_seq;
        INSERT INTO interlock_search VALUES (new_seq, (item->'created_at')::bigint, (item->>'terms')::integer[]);
        RETURN;
    END IF;

    UPDATE interlock_calls SET
        version = new_version,
        is_write = (item->'is_write')::boolean,
        status = item->>'status',
        updated_at = greatest(updated_at, (item->'updated_at')::bigint),
        kept_until = (item->'kept_until')::bigint,
        due_at = (item->>'due_at')::bigint,
        work = item->>'work',
        work_at = (item->>'work_at')::bigint,
        is_damaged = false,
        record = item->>'record',
        output = CASE WHEN (item->'has_new_output')::boolean THEN new_output ELSE output END
    WHERE id = call_id RETURNING joined_at > 0 INTO was_joined;
    IF item->>'events' IS NOT NULL THEN
        INSERT INTO interlock_events (call, is_join, repeated_in, record)
        VALUES (call_id, false, item->>'repeated_in', item->>'events');
    END IF;

    -- Commits that notify take turns, so a call that nobody is likely to wait for goes without.
    IF item->>'work' = 'send' THEN
        PERFORM pg_notify('interlock_work', call_id);
    ELSIF (item->'is_news')::boolean AND (was_joined OR (item->'is_watched')::boolean) THEN
        PERFORM pg_notify('interlock_call', call_id);
    END IF;

    IF (item->'is_news')::boolean THEN
        FOR run_name IN SELECT run FROM interlock_members WHERE call = call_id LOOP
            UPDATE interlock_run_states SET revision = revision + 1 WHERE name = run_name
            RETURNING revision INTO new_revision;
            UPDATE interlock_members SET revision = new_revision, version = new_version
            WHERE call = call_id AND run = run_name;
        END LOOP;
    END IF;
END $$;

-- See `RunChange` in the ledger.
CREATE OR REPLACE FUNCTION interlock_change_run(change jsonb, now_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    run_name bytea := decode(change->>'name', 'hex');
    member jsonb := change->'member';
    is_new_member boolean := false;
    new_revision bigint;
BEGIN
    IF member IS NOT NULL THEN
        PERFORM FROM interlock_members WHERE call = member->>'id' AND run = run_name;
        is_new_member := NOT FOUND;
    END IF;
    INSERT INTO interlock_run_states AS kept
        (name, tenant, subject, id, version, revision, calls_made, last_admitted_at, updated_at, record)
    VALUES (run_name, change->>'tenant', change->>'subject', change->>'id',
        (change->>'record' IS NOT NULL)::integer, is_new_member::integer,
        (change->'counts_call')::boolean::integer, now_ms, now_ms, coalesce(change->>'record', '{}'))
    ON CONFLICT (name) DO UPDATE SET
        version = kept.version + excluded.version,
        revision = kept.revision + excluded.revision,
        calls_made = least(kept.calls_made + excluded.calls_made, 4294967295),
        last_admitted_at =
            CASE WHEN (change->'admits_call')::boolean THEN now_ms ELSE kept.last_admitted_at END,
        updated_at = now_ms,
        record = coalesce(change->>'record', kept.record)
    RETURNING revision INTO new_revision;
    IF is_new_member THEN
        INSERT INTO interlock_members VALUES (member->>'id', run_name, new_revision,
            (member->'version')::bigint, (member->'orchestrates')::boolean, member->>'tool');
    END IF;
    IF change->>'events' IS NOT NULL THEN
        INSERT INTO interlock_run_events (run, record) VALUES (run_name, change->>'events');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION interlock_write(plan jsonb, outputs text[], now_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
BEGIN
    FOR place IN 0 .. jsonb_array_length(plan->'writes') - 1 LOOP
        item := plan->'writes'->place;
        PERFORM interlock_write_call(item, outputs[(item->>'output_place')::integer]);
    END LOOP;
    FOR place IN 0 .. jsonb_array_length(plan->'joins') - 1 LOOP
        item := plan->'joins'->place;
        UPDATE interlock_calls SET
            joined_at = greatest(joined_at, (item->'at')::bigint),
            updated_at = greatest(updated_at, (item->'at')::bigint)
        WHERE id = item->>'call';
        INSERT INTO interlock_events (call, is_join, record) VALUES (item->>'call', true, item->>'events');
    END LOOP;
    FOR place IN 0 .. jsonb_array_length(plan->'unbind') - 1 LOOP
        item := plan->'unbind'->place;
        DELETE FROM interlock_bindings WHERE name = decode(item->>0, 'hex') AND call = item->>1;
    END LOOP;
    FOR place IN 0 .. jsonb_array_length(plan->'bind') - 1 LOOP
        item := plan->'bind'->place;
        INSERT INTO interlock_bindings VALUES (decode(item->>0, 'hex'), item->>1) ON CONFLICT DO NOTHING;
    END LOOP;
    IF plan ? 'charges' THEN
        PERFORM interlock_charge(charge, now_ms) FROM jsonb_array_elements(plan->'charges') charge;
    END IF;
    IF plan ? 'run' THEN
        PERFORM interlock_change_run(plan->'run', now_ms);
    END IF;
END $$;

-- Checks and writes each plan in turn. Without `has_meters`, its caller has yet to count the calls.
CREATE OR REPLACE FUNCTION interlock_apply(plans jsonb, outputs text[], now_ms bigint, has_meters boolean)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
    outcome jsonb;
    outcomes jsonb := '[]';
BEGIN
    FOR place IN 0 .. jsonb_array_length(plans) - 1 LOOP
        plan := plans->place;
        outcome := interlock_check(plan, now_ms);
        IF jsonb_typeof(outcome->'committed') = 'number' THEN
            IF has_meters THEN
                PERFORM interlock_spend(plan->'spends', now_ms);
            END IF;
            PERFORM interlock_write(plan, outputs, now_ms);
        END IF;
        outcomes := outcomes || jsonb_build_array(outcome);
    END LOOP;
    RETURN outcomes;
END $$;

-- Every gateway may be waiting for a meter, so it is locked only when all else is written. If a limit
-- has been reached meanwhile, that is undone, and done again under the lock.
CREATE OR REPLACE FUNCTION interlock_apply_with_limits(
    plans jsonb, outputs text[], meters bigint[], INOUT now_ms bigint, OUT outcomes jsonb
) LANGUAGE plpgsql AS $$
BEGIN
    outcomes := interlock_apply(plans, outputs, now_ms, false);
    PERFORM pg_advisory_xact_lock(key) FROM unnest(meters) key;
    now_ms := interlock_clock();
    FOR place IN 0 .. jsonb_array_length(plans) - 1 LOOP
        CONTINUE WHEN jsonb_typeof(outcomes->place->'committed') IS DISTINCT FROM 'number';
        IF NOT interlock_spend(plans->place->'spends', now_ms) THEN
            RAISE SQLSTATE 'IL001';
        END IF;
    END LOOP;
EXCEPTION WHEN SQLSTATE 'IL001' THEN
    PERFORM pg_advisory_xact_lock(key) FROM unnest(meters) key;
    now_ms := interlock_clock();
    outcomes := interlock_apply(plans, outputs, now_ms, true);
END $$;

-- Adds to the feed. The lock lasts until the commit, so entries become visible in the order of their
-- numbers, and a reader that has seen one has missed none before it.
CREATE OR REPLACE FUNCTION interlock_announce(plans jsonb, outcomes jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    FOR place IN 0 .. jsonb_array_length(plans) - 1 LOOP
        CONTINUE WHEN NOT plans->place ? 'announces'
            OR jsonb_typeof(outcomes->place->'committed') IS DISTINCT FROM 'number';
        -- "ILCK", as for a migration.
        PERFORM pg_advisory_xact_lock(1229734731, 1);
        INSERT INTO interlock_feed (call, record)
        SELECT item->>'id', entry
        FROM jsonb_array_elements(plans->place->'writes') WITH ORDINALITY writes (item, first_key),
            jsonb_array_elements_text(item->'feed') WITH ORDINALITY entries (entry, second_key)
        ORDER BY first_key, second_key;
    END LOOP;
END $$;

-- Names, sums, meters and runs may not exist yet, so they get advisory locks. Calls get row locks, and
-- then the runs that they are in. Meters follow, and the feed comes last. Each kind is taken in one
-- order, so no two batches deadlock.
--
-- The planner must not scan a table that was small when it last looked.
CREATE OR REPLACE FUNCTION interlock_commit(
    format integer, locks bigint[], meters bigint[], ids text[], runs bytea[], plans jsonb, outputs text[]
) RETURNS text LANGUAGE plpgsql
SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    now_ms bigint;
    outcomes jsonb;
BEGIN
    IF format != (SELECT version FROM interlock_version) THEN
        RAISE 'a newer Interlock has upgraded this ledger; upgrade this gateway';
    END IF;
    IF current_setting('transaction_isolation') != 'read committed' THEN
        RAISE 'default_transaction_isolation must be read committed; set it with ALTER ROLE';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    IF cardinality(locks) > 0 THEN
        PERFORM pg_advisory_xact_lock(key) FROM unnest(locks) key;
    END IF;
    IF cardinality(ids) > 0 THEN
        PERFORM FROM interlock_calls WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
        runs := runs || ARRAY(SELECT run FROM interlock_members WHERE call = ANY (ids));
    END IF;
    IF cardinality(runs) > 0 THEN
        PERFORM FROM interlock_run_states WHERE name = ANY (runs) ORDER BY name FOR UPDATE;
    END IF;

    now_ms := interlock_clock();
    IF cardinality(meters) > 0 THEN
        SELECT * INTO now_ms, outcomes FROM interlock_apply_with_limits(plans, outputs, meters, now_ms);
    ELSE
        outcomes := interlock_apply(plans, outputs, now_ms, false);
    END IF;
    PERFORM interlock_announce(plans, outcomes);
    RETURN jsonb_build_object('now', now_ms, 'outcomes', outcomes);
END $$;
