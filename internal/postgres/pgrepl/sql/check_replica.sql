{{/* Checks a physical replica. It returns no row on a primary. */ -}}
WITH replica AS (
    SELECT current_setting('server_version_num')::int >= 160000 AS can_decode, {{template "is_rds.sql"}} AS is_rds
    WHERE pg_is_in_recovery()
)
SELECT format('the server is a physical replica of PostgreSQL %s, and logical decoding on a replica needs 16 or later',
              current_setting('server_version')) AS message,
       'Give the database poll, as in poll: 1m, to read it by SELECT. Or point the URL at the primary.' AS hint,
       NULL AS sql,
       false AS is_warning
FROM replica
WHERE NOT can_decode

UNION ALL
SELECT 'hot_standby_feedback is off, so VACUUM on the primary can invalidate the slot, which costs a full resync',
       'Turn it on, on the replica.',
       CASE WHEN NOT is_rds THEN 'ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();' END,
       true
FROM replica
WHERE can_decode AND NOT current_setting('hot_standby_feedback')::boolean

UNION ALL
SELECT 'primary_slot_name is empty, so VACUUM can invalidate the slot while the replica is disconnected, '
       'which costs a full resync',
       'Give the replica a physical replication slot on the primary.',
       NULL,
       true
FROM replica
WHERE can_decode AND current_setting('primary_slot_name') = ''

UNION ALL
SELECT 'the replica has no WAL receiver, so it may be behind its primary by more than the lag that onesource reports',
       'Check primary_conninfo, and the replica''s log.',
       NULL,
       true
FROM replica
WHERE can_decode AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)
