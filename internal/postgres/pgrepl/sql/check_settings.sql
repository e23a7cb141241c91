{{/* $1 is the slot's name. An existing slot needs no free one. */ -}}
WITH service AS (SELECT {{template "is_rds.sql"}} AS is_rds),
limits (resource, setting, used_count) AS (
    VALUES ('replication slot', 'max_replication_slots', (SELECT count(*) FROM pg_replication_slots)),
           ('WAL sender', 'max_wal_senders', (SELECT count(*) FROM pg_stat_replication))
)
SELECT format('wal_level is %s, and must be logical', current_setting('wal_level')) AS message,
       CASE WHEN is_rds THEN 'Set rds.logical_replication to 1 in the parameter group, and reboot the instance.'
            ELSE 'Set it and restart the server.'
       END || {{template "poll_hint.sql"}} AS hint,
       CASE WHEN NOT is_rds THEN 'ALTER SYSTEM SET wal_level = logical;' END AS sql,
       false AS is_warning
FROM service
WHERE current_setting('wal_level') <> 'logical'

UNION ALL
SELECT format('no %s is free: %s is %s', resource, setting, current_setting(setting)),
       CASE WHEN is_rds THEN 'Raise the limit in the parameter group, and reboot the instance.'
            ELSE 'Raise the limit and restart the server.'
       END || {{template "poll_hint.sql"}},
       CASE WHEN NOT is_rds THEN format('ALTER SYSTEM SET %s = %s;', setting, current_setting(setting)::int + 4) END,
       false
FROM service, limits
WHERE used_count >= current_setting(setting)::int
  AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)

UNION ALL
SELECT 'max_slot_wal_keep_size is -1, so while no stream runs the slot can retain WAL until the disk is full',
       concat('Set a limit that the disk can hold', CASE WHEN is_rds THEN ', in the parameter group' END,
              '. Past it the slot is invalidated, and onesource recovers by a full resync.'),
       CASE WHEN NOT is_rds THEN $$ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf();$$ END,
       true
FROM service
WHERE current_setting('max_slot_wal_keep_size', true) = '-1'
