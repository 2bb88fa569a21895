-- A run's calls were bound to its name.
DELETE FROM interlock_bindings WHERE name IN (SELECT name FROM interlock_run_states);

-- A gateway of the first format reads this before it calls `interlock_now`.
DROP TABLE interlock_runs;
CREATE VIEW interlock_runs AS
    SELECT seq, name, tenant, subject, id, updated_at, record FROM interlock_run_states
    WHERE (SELECT interlock_now()) IS NULL;

-- A meter becomes two arrays, which can be searched without being read whole. `times` dates its
-- slices, and `totals` has the calls before each slice, and then all of them.
ALTER TABLE interlock_meters
    ADD times  bigint[],
    ADD totals bigint[],
    ALTER record SET DEFAULT '',
    SET (toast_tuple_target = 8160);
UPDATE interlock_meters SET
    times = ARRAY(
        SELECT (slice->0)::bigint
        FROM jsonb_array_elements(record::jsonb->'slices') WITH ORDINALITY slices (slice, place)
        ORDER BY place),
    totals = 0::bigint || ARRAY(
        SELECT (sum((slice->1)::bigint) OVER (ORDER BY place))::bigint
        FROM jsonb_array_elements(record::jsonb->'slices') WITH ORDINALITY slices (slice, place)
        ORDER BY place),
    record = '';
