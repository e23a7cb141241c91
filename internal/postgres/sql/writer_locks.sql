{{/* Lists the locks on table $1, except those of plain reads and of maintenance. */ -}}
SELECT pid, virtualtransaction
FROM pg_locks
WHERE relation = $1::oid AND granted AND mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock')
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
