{{/*
Every role can read these columns. objsubid is 2 for a lock with two 32-bit keys, such as the leader's, and 1 for a
lock with one 64-bit key, such as its beacon. The query returns one row.
*/ -}}
WITH job_locks AS MATERIALIZED (
    SELECT pid, objid::bigint, objsubid
    FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND classid = $1::oid
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
),
leader AS (SELECT pid FROM job_locks WHERE objid = $2::bigint AND objsubid = 2)
SELECT (SELECT coalesce(nullif(min(application_name), ''), 'pid ' || min(pid))
        FROM leader LEFT JOIN pg_stat_activity USING (pid)) AS name,
       (SELECT min(objid) FROM job_locks JOIN leader USING (pid) WHERE objsubid = 1) AS beacon_bits,
       (extract(epoch FROM clock_timestamp()) * 1000000)::bigint AS now_micros
