{{/* objsubid is 2 for an advisory lock with two 32-bit keys. */ -}}
SELECT pid
FROM pg_locks
WHERE locktype = 'advisory' AND granted
  AND (classid, objid, objsubid) = ({{.LockKey}}, 2)
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
