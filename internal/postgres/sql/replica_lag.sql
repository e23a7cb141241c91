{{/* The greatest replay lag of a physical replica that is behind, as a Go duration. */ -}}
SELECT coalesce(extract(epoch FROM max(replay_lag)), 0) || 's'
FROM pg_stat_replication r
WHERE replay_lsn < pg_current_wal_flush_lsn()
  AND NOT EXISTS (SELECT FROM pg_replication_slots s WHERE s.active_pid = r.pid AND s.slot_type = 'logical')
