-- `Store::commit`, as one statement, so that no lock is held while a gateway thinks. `plan.rs` makes
-- its arguments. `check.rs` does the same for the other stores.

-- The slices of a meter that still count, oldest first. See `Meter` in the ledger.
CREATE FUNCTION interlock_slices(spend jsonb, now_ms bigint) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    kept jsonb := (SELECT record::jsonb FROM interlock_meters WHERE name = decode(spend->>'name', 'hex'));
    per_ms bigint := spend->'per_ms';
BEGIN
    IF kept IS NULL OR per_ms = 0 THEN
        RETURN '[]';
    END IF;
    RETURN jsonb_path_query_array(
        kept, 'strict $.slices[*] ? (@[0] > $oldest)', jsonb_build_object('oldest', now_ms - per_ms));
END $$;

-- How long until a limit allows another call, or null if it does now.
CREATE FUNCTION interlock_wait(spend jsonb, now_ms bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    slices jsonb := interlock_slices(spend, now_ms);
    left_over bigint := spend->'calls';
BEGIN
    IF (SELECT sum(calls::bigint) FROM jsonb_path_query(slices, 'strict $[*][1]') calls) < left_over THEN
        RETURN NULL;
    END IF;
    FOR place IN REVERSE jsonb_array_length(slices) - 1 .. 0 LOOP
        left_over := left_over - (slices->place->1)::bigint;
        IF left_over <= 0 THEN
            RETURN (slices->place->0)::bigint + (spend->'per_ms')::bigint - now_ms;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE FUNCTION interlock_spend(spend jsonb, now_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    slices jsonb := interlock_slices(spend, now_ms);
    last_at bigint := slices->(-1)->0;
    width bigint := spend->'slice_ms';
    expiry bigint := now_ms + (spend->'per_ms')::bigint;
    newest jsonb := jsonb_build_array(now_ms, 1);
BEGIN
    IF last_at / width >= now_ms / width THEN
        newest := jsonb_build_array(greatest(last_at, now_ms), (slices->(-1)->1)::bigint + 1);
        slices := slices - (-1);
    END IF;
    INSERT INTO interlock_meters VALUES (
        decode(spend->>'name', 'hex'),
        expiry,
        jsonb_build_object('expires_at', expiry, 'slices', slices || jsonb_build_array(newest)))
    ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at, record = excluded.record;
END $$;

-- The revision of the run, or null if it is not as expected. See `ExpectedRun` in the ledger.
CREATE FUNCTION interlock_check_run(key jsonb, expected jsonb) RETURNS bigint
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
CREATE FUNCTION interlock_check(plan jsonb, now_ms bigint) RETURNS jsonb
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
        wait_ms := interlock_wait(plan->'spends'->place, now_ms);
        IF wait_ms >= coalesce((longest->'wait_ms')::bigint, 0) THEN
            longest := jsonb_build_object('index', place, 'wait_ms', wait_ms);
        END IF;
    END LOOP;
    IF longest IS NOT NULL THEN
        RETURN jsonb_build_object('limited', longest);
    END IF;
    RETURN jsonb_build_object('committed', run_revision);
END $$;

CREATE FUNCTION interlock_write_call(item jsonb, new_output text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    call_id text := item->>'id';
    new_version bigint := item->'version';
    was_joined boolean;
    run_name bytea;
    new_revision bigint;
BEGIN
    IF new_version = 1 THEN
        INSERT INTO interlock_calls (id, tenant, subject, tool, run, is_write, status, updated_at,
            kept_until, due_at, work, work_at, record, story, intent, output)
        VALUES (call_id, item->>'tenant', item->>'subject', item->>'tool', item->>'run',
            (item->'is_write')::boolean, item->>'status', (item->'updated_at')::bigint,
            (item->'kept_until')::bigint, (item->>'due_at')::bigint, item->>'work',
            (item->>'work_at')::bigint, item->>'record', item->>'events', item->>'intent', new_output);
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
CREATE FUNCTION interlock_change_run(change jsonb, now_ms bigint) RETURNS void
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

CREATE FUNCTION interlock_write(plan jsonb, outputs text[], now_ms bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
BEGIN
    FOR place IN 0 .. jsonb_array_length(plan->'spends') - 1 LOOP
        IF (plan->'spends'->place->'is_first_of_meter')::boolean THEN
            PERFORM interlock_spend(plan->'spends'->place, now_ms);
        END IF;
    END LOOP;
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
    IF plan ? 'run' THEN
        PERFORM interlock_change_run(plan->'run', now_ms);
    END IF;
END $$;

-- Names, meters and runs may not exist yet, so they get advisory locks. Calls get row locks, and
-- then the runs that they are in. Each kind is taken in one order, so no two batches deadlock.
-- Meters come last, and only once a plan needs one, since every gateway may be waiting for them.
--
-- The planner must not scan a table that was small when it last looked.
CREATE FUNCTION interlock_commit(
    format integer, locks bigint[], meters bigint[], ids text[], runs bytea[], plans jsonb, outputs text[]
) RETURNS text LANGUAGE plpgsql
SET lock_timeout = '4s' SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    now_ms bigint;
    plan jsonb;
    outcome jsonb;
    outcomes jsonb := '[]';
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

    PERFORM pg_advisory_xact_lock(key) FROM unnest(locks) key;
    IF cardinality(ids) > 0 THEN
        PERFORM FROM interlock_calls WHERE id = ANY (ids) ORDER BY id FOR UPDATE;
        runs := runs || ARRAY(SELECT run FROM interlock_members WHERE call = ANY (ids));
    END IF;
    IF cardinality(runs) > 0 THEN
        PERFORM FROM interlock_run_states WHERE name = ANY (runs) ORDER BY name FOR UPDATE;
    END IF;

    now_ms := interlock_clock();
    FOR place IN 0 .. jsonb_array_length(plans) - 1 LOOP
        plan := plans->place;
        IF plan->'spends' != '[]' AND cardinality(meters) > 0 THEN
            PERFORM pg_advisory_xact_lock(key) FROM unnest(meters) key;
            meters := '{}';
            now_ms := interlock_clock();
        END IF;
        outcome := interlock_check(plan, now_ms);
        IF jsonb_typeof(outcome->'committed') = 'number' THEN
            PERFORM interlock_write(plan, outputs, now_ms);
        END IF;
        outcomes := outcomes || jsonb_build_array(outcome);
    END LOOP;
    RETURN jsonb_build_object('now', now_ms, 'outcomes', outcomes);
END $$;
