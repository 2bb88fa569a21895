-- A key means the newest run whose id is in its range.
CREATE OR REPLACE FUNCTION interlock_newest_run(key jsonb) RETURNS SETOF interlock_run_states
LANGUAGE sql STABLE AS $$
    SELECT * FROM interlock_run_states
    WHERE tenant = key->>'tenant' AND subject = key->>'subject'
        AND id >= key->>'first_id' AND id < key->>'beyond_id'
    ORDER BY seq + 0 DESC LIMIT 1
$$;

-- `Store::load`. Since it is stable, all of it sees one snapshot. The first row is the `head`, whose
-- `record` has all but the calls.
CREATE OR REPLACE FUNCTION interlock_load(ids text[], names bytea[], run_key jsonb, members jsonb)
RETURNS TABLE (
    id text, version bigint, tenant text, subject text, tool text, run text,
    updated_at bigint, joined_at bigint, intent text, record text, output text, part text
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    now_ms bigint := interlock_clock();
    holders text[];
    places integer[];
    found_run interlock_run_states;
BEGIN
    SELECT coalesce(array_agg(call), '{}'), coalesce(array_agg(array_position(names, name) - 1), '{}')
    INTO holders, places FROM interlock_bindings WHERE name = ANY (names);
    IF run_key IS NOT NULL THEN
        SELECT * INTO found_run FROM interlock_newest_run(run_key);
    END IF;
    part := 'head';
    record := json_build_object(
        'now', now_ms, 'holders', holders, 'places', places,
        'run', CASE WHEN found_run.name IS NOT NULL THEN to_json(found_run) END);
    RETURN NEXT;

    RETURN QUERY
    SELECT id, version, tenant, subject, tool, run, updated_at, joined_at, intent, record, output, 'call'
    FROM interlock_calls WHERE id = ANY (ids || holders) ORDER BY seq + 0;

    IF members IS NOT NULL AND found_run.revision > (members->'since')::bigint THEN
        RETURN QUERY
        SELECT id, version, tenant, subject, tool, run, updated_at, joined_at, intent, record,
            CASE WHEN (members->'with_outputs')::boolean THEN output END, 'member'
        FROM interlock_calls WHERE id = ANY (ARRAY(
            SELECT call FROM interlock_members member
            WHERE member.run = found_run.name AND revision > (members->'since')::bigint
                AND (orchestrates OR coalesce(members->'tools' ? member.tool, true))))
        ORDER BY seq + 0;
    END IF;
END $$;
