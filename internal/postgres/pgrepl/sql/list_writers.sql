SELECT virtualtransaction
FROM pg_locks
WHERE mode = 'RowExclusiveLock' AND granted
  AND relation IN (SELECT leaf FROM ({{template "leaf_tables.sql"}}) leaves)
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
