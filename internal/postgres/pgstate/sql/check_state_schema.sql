{{/* $1 is the state's schema, and $2 the prefix of the job's own slots. */ -}}
SELECT format('role %s lacks CREATE on database %s, which it needs to create schema %s',
              current_user, current_database(), $1::text) AS message,
       'Create the schema for the role.' AS hint,
       format('CREATE SCHEMA %I AUTHORIZATION %I;', $1, current_user) AS sql,
       false AS is_warning
WHERE to_regnamespace($1) IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
  AND NOT pg_is_in_recovery()

UNION ALL
SELECT 'the server is a physical replica (pg_is_in_recovery() is true), so it cannot store the job''s state',
       'Point the URL at the primary.',
       NULL,
       false
WHERE pg_is_in_recovery()

UNION ALL
SELECT format('role %s lacks USAGE or CREATE on schema %s', current_user, $1),
       'Grant it.',
       format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', $1, current_user),
       false
FROM pg_namespace
WHERE nspname = $1 AND NOT (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE'))
  AND NOT pg_is_in_recovery()

UNION ALL
SELECT format('publication %s is FOR ALL TABLES, so it would send onesource''s tables, with their master values, to %s',
              pubname,
              coalesce('the subscriber behind slot ' || readers || ', which lacks them and would stop',
                       'any future subscriber')),
       'Replace it with a publication that lists its tables.',
       NULL,
       readers IS NULL
FROM pg_publication, ({{.SubscriberSlots}}) slots
WHERE puballtables
