{{/* True if slot s is unusable. Older versions lack these columns, so they are read through to_jsonb. */ -}}
(restart_lsn IS NULL
    OR to_jsonb(s) ->> 'wal_status' = 'lost'
    OR to_jsonb(s) ->> 'conflicting' = 'true'
    OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL) IS TRUE
