{{/*
Without the SLAVE MONITOR privilege, a stopped MariaDB replica shows only by applied transactions that its binlog
lacks. Its heartbeat period alone is no proof, as that persists after a promotion.
*/}}
SELECT count(*)
FROM information_schema.global_status
WHERE variable_name IN ('SLAVES_RUNNING', 'SLAVE_HEARTBEAT_PERIOD')
  AND variable_value > 0
  AND (variable_name = 'SLAVES_RUNNING' OR @@gtid_current_pos <> @@gtid_binlog_pos)
