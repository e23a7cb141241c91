{{- /* Whether a physical replica may exist, and what keeps the vacuum horizon behind transaction $1. */ -}}
WITH replicas AS (
    SELECT format('physical replica %s (pid %s)', application_name, pid) AS name, backend_xmin AS xmin
    FROM pg_stat_activity
    WHERE datid IS NULL AND pid IN (SELECT pid FROM pg_stat_replication)
    UNION ALL
    SELECT format('the physical replica behind slot %s%s', slot_name,
                  CASE WHEN NOT active THEN ', which is not connected' END),
           xmin
    FROM pg_replication_slots
    WHERE slot_type = 'physical'
)
SELECT EXISTS (TABLE replicas) OR current_setting('archive_mode') <> 'off' AS may_exist,
       coalesce((SELECT 'an older snapshot on ' || string_agg(name, ', and on ')
                 FROM replicas
                 WHERE age(xmin) >= age($1::xid)),
                (SELECT string_agg(format('prepared transaction %L', gid), ', ')
                 FROM pg_prepared_xacts
                 WHERE age(transaction) >= age($1::xid)),
                (SELECT string_agg(format('pid %s (database %s)', pid, datname), ', ')
                 FROM pg_stat_activity
                 WHERE age(backend_xid) >= age($1::xid)),
                'the vacuum horizon, which vacuum_defer_cleanup_age may hold back') AS blockers
