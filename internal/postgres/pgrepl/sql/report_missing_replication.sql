{{/* Describes the refusal of a replication connection to role $1. */ -}}
SELECT format('role %s lacks %s', $1::text,
              CASE WHEN is_rds THEN 'membership in rds_replication' ELSE 'the REPLICATION attribute' END) AS message,
       'Grant it, or give a replication_url.' || {{template "poll_hint.sql"}} AS hint,
       format(CASE WHEN is_rds THEN 'GRANT rds_replication TO %I;' ELSE 'ALTER ROLE %I REPLICATION;' END, $1) AS sql
FROM (SELECT {{template "is_rds.sql"}} AS is_rds) service
