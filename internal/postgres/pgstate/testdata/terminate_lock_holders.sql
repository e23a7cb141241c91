/* onesource:terminate_lock_holders */ SELECT application_name, pg_terminate_backend(pid)
FROM pg_stat_activity
WHERE pid <> pg_backend_pid()
  AND pid IN (SELECT pid
FROM pg_locks
WHERE locktype = 'advisory' AND granted
  AND (classid, objid, objsubid) = (7, 3, 2)
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
);

/* onesource:terminate_lock_holders */ SELECT application_name, pg_terminate_backend(pid)
FROM pg_stat_activity
WHERE pid <> pg_backend_pid()
  AND state = 'idle' AND state_change < now() - interval '10 seconds'
  AND pid IN (SELECT pid
FROM pg_locks
WHERE locktype = 'advisory' AND granted
  AND (classid, objid, objsubid) = (7, 1, 2)
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
);
