{{/* The end of the WAL that a slot can decode now. */ -}}
CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END
