-- A run's calls were bound to its name.
DELETE FROM interlock_bindings WHERE name IN (SELECT name FROM interlock_run_states);

-- A gateway of the first format reads this before it calls `interlock_now`.
DROP TABLE interlock_runs;
CREATE VIEW interlock_runs AS
    SELECT seq, name, tenant, subject, id, updated_at, record FROM interlock_run_states
    WHERE (SELECT interlock_now()) IS NULL;
