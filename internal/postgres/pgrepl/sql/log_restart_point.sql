{{/*
Creates and drops a temporary slot, which writes a running-transactions record from which decoding can restart.
It does nothing on a replica, if the WAL already extends beyond LimitLSN, or if it would take the last free slot.
*/ -}}
SET LOCAL lock_timeout = '50ms';
SELECT pg_drop_replication_slot(
           (pg_create_logical_replication_slot('onesource_' || pg_backend_pid(), 'pgoutput', true)).slot_name)
WHERE CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_lsn() - '0/0' < {{.LimitLSN}} END
  AND (SELECT count(*) + 2 FROM pg_replication_slots) <= current_setting('max_replication_slots')::int
