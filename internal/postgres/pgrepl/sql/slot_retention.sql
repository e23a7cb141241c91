{{/* Measures the WAL that slot $1 retains, and the part of it after the LSN $2, given as a number. */ -}}
SELECT greatest(end_lsn - restart_lsn, 0) AS retained_bytes,
       greatest(end_lsn - '0/0' - $2::numeric, 0) AS unread_bytes
FROM pg_replication_slots s,
     (SELECT CASE WHEN pg_is_in_recovery() THEN {{template "received_lsn.sql"}} ELSE pg_current_wal_lsn() END)
         wal (end_lsn)
WHERE slot_name = $1 AND NOT ({{template "slot_is_invalidated.sql"}})
