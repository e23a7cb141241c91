{{/* Lists the blockers of the sessions of application $1 in this database. A prepared transaction has pid 0. */ -}}
SELECT unnest(pg_blocking_pids(waiter.pid))
FROM pg_stat_activity waiter
WHERE waiter.application_name = $1 AND waiter.datname = current_database() AND waiter.wait_event_type = 'Lock'
