SELECT active AS is_active,
       {{template "slot_is_invalidated.sql"}} AS is_invalidated,
       coalesce(restart_lsn - '0/0', 0) AS restart_lsn,
       coalesce(confirmed_flush_lsn - '0/0', 0) AS confirmed_flush_lsn,
       {{template "decodable_lsn.sql"}} - '0/0' AS server_flush_lsn
FROM pg_replication_slots s
WHERE slot_name = $1
