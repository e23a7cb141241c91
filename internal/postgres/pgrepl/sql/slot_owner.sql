{{/* Describes the database of slot $1, and the session that is using it. */ -}}
SELECT s.database, s.datoid::text AS database_id, s.database = current_database() AS is_in_this_database,
       coalesce(s.active_pid, 0) AS pid, coalesce(a.application_name, '') AS application_name
FROM pg_replication_slots s LEFT JOIN pg_stat_activity a ON a.pid = s.active_pid
WHERE s.slot_name = $1
