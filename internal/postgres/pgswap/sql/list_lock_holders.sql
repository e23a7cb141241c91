{{- /* The transactions that hold a lock on one of the relations $1, in a mode that matches the pattern $2. */ -}}
SELECT virtualtransaction
FROM pg_locks
WHERE relation = ANY ($1::oid[])
  AND granted
  AND mode ~ $2
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
