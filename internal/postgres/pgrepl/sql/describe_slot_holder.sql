{{/* Describes the backend that holds slot $1. client_addr is NULL for a role that this one cannot see. */ -}}
SELECT format('pid %s (%s)', active_pid, concat_ws(', ', usename, nullif(application_name, ''), host(client_addr)))
           AS description,
       application_name IS NOT DISTINCT FROM current_setting('application_name') AS is_own
FROM pg_replication_slots
LEFT JOIN pg_stat_activity ON pid = active_pid
WHERE slot_name = $1 AND active_pid IS NOT NULL
