{{/*
Counts the connections that an ordinary role could still open to this database.
Each new connection runs this, so it reads the functions behind pg_stat_activity and pg_stat_replication: the views
take several times as long to plan.
*/ -}}
SELECT least(
           current_setting('max_connections')::int
               - current_setting('superuser_reserved_connections')::int
               - coalesce(current_setting('reserved_connections', true)::int, 0)
               - count(*),
           min(nullif(d.datconnlimit, -1)) - count(*) FILTER (WHERE datid = d.oid)
       ) AS free_count,
       count(*) FILTER (WHERE starts_with(application_name, 'onesource ')) AS own_count
FROM pg_database d, pg_stat_get_activity(NULL)
WHERE d.datname = current_database()
  AND datid IS NOT NULL
  AND usesysid IS NOT NULL
  AND pid NOT IN (SELECT pid FROM pg_stat_get_wal_senders())
