{{/* Reports each slot and publication of this database whose name is $1 followed by an instance id. */ -}}
WITH objects (kind, name, sql) AS (
    SELECT 'replication slot', slot_name, format('SELECT pg_drop_replication_slot(%L);', slot_name)
    FROM pg_replication_slots
    WHERE database = current_database()
    UNION ALL
    SELECT 'publication', pubname, format('DROP PUBLICATION %I;', pubname)
    FROM pg_publication
)
SELECT format('%s %s belongs to a job of this name, whose state is not where this job file has it', kind, name)
           AS message,
       'Restore the former value of state and that database''s URL; to move the state, run onesource teardown with '
       'those first. If that is another job, give this one its own name. Only if that state is lost, drop the object.'
           AS hint,
       '-- ' || sql AS sql
FROM objects
WHERE name ~ ('^' || $1::text || '[a-z0-9]{8}$')
