{{/* Checks that the role may read the columns named in $2 of relation $1. */ -}}
SELECT format('role %s lacks SELECT on %s', current_user, attrelid::regclass) AS message,
       'Grant it.' AS hint,
       format('GRANT SELECT (%s) ON %s TO %I;',
              string_agg(quote_ident(attname), ', ' ORDER BY attnum), attrelid::regclass, current_user) AS sql
FROM pg_attribute
WHERE attrelid = $1::oid AND attname = ANY ($2::name[]) AND NOT has_column_privilege(attrelid, attnum, 'SELECT')
GROUP BY attrelid
UNION ALL
SELECT format('role %s lacks USAGE on schema %s', current_user, relnamespace::regnamespace),
       'Grant it.',
       format('GRANT USAGE ON SCHEMA %s TO %I;', relnamespace::regnamespace, current_user)
FROM pg_class
WHERE oid = $1::oid AND NOT has_schema_privilege(relnamespace, 'USAGE')
UNION ALL
SELECT format('row-level security hides rows of %s from role %s', $1::oid::regclass, current_user),
       'Give the role BYPASSRLS.',
       format('ALTER ROLE %I BYPASSRLS;', current_user)
WHERE row_security_active($1::oid)
