{{/*
Lists the slots in synchronized_standby_slots (from version 17) that keep the failover slot $1 from sending: those that
are missing or inactive, and those that are behind while its WAL sender waits.
*/ -}}
SELECT format('%s (%s)', name, CASE WHEN standby.slot_name IS NULL THEN 'missing'
                                    WHEN standby.active THEN 'behind'
                                    ELSE 'inactive'
                               END)
FROM pg_replication_slots own
CROSS JOIN regexp_split_to_table(lower(current_setting('synchronized_standby_slots', true)), '[\s,"]+') name
LEFT JOIN pg_replication_slots standby ON standby.slot_name = name
LEFT JOIN pg_stat_activity sender ON sender.pid = own.active_pid
WHERE own.slot_name = $1 AND to_jsonb(own) ->> 'failover' = 'true' AND name <> ''
  AND (standby.active IS NOT TRUE
       OR (sender.wait_event = 'WaitForStandbyConfirmation' AND standby.restart_lsn < pg_current_wal_flush_lsn()))
ORDER BY name
