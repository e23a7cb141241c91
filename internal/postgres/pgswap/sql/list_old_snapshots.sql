{{- /* The other transactions of this database whose snapshot may not see transaction $1. */ -}}
SELECT l.virtualtransaction
FROM pg_locks l
JOIN pg_stat_activity a USING (pid)
WHERE l.locktype = 'virtualxid'
  AND l.virtualxid = l.virtualtransaction
  AND a.datname = current_database()
  AND a.usesysid IS NOT NULL
  AND pid <> pg_backend_pid()
  AND age(a.backend_xmin) >= age($1::xid)
