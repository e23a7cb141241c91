{{/*
Checks that the role may read the tables in $1. $2 has "OID NAME" for each column that is read, but none of a table that
is read whole.
*/ -}}
SELECT format('role %s lacks SELECT on table %s', current_user, relname) AS message,
       'Grant it.' AS hint,
       format('GRANT SELECT%s ON %s TO %I;', ' (' || missing || ')', c.oid::regclass, current_user) AS sql,
       false AS is_warning
FROM pg_class c, LATERAL (
    SELECT count(*) = 0 AS is_read_whole,
           string_agg(quote_ident(attname), ', ' ORDER BY attnum)
               FILTER (WHERE NOT has_column_privilege(c.oid, attnum, 'SELECT')) AS missing
    FROM pg_attribute
    WHERE attrelid = c.oid AND concat(c.oid, ' ', attname) = ANY ($2::text[])
) read_columns
WHERE c.oid = ANY ($1::oid[]) AND NOT has_table_privilege(c.oid, 'SELECT') AND (is_read_whole OR missing IS NOT NULL)

UNION
SELECT format('role %s lacks USAGE on schema %s', current_user, relnamespace::regnamespace),
       'Grant it.',
       format('GRANT USAGE ON SCHEMA %s TO %I;', relnamespace::regnamespace, current_user),
       false
FROM pg_class
WHERE oid = ANY ($1::oid[]) AND NOT has_schema_privilege(relnamespace, 'USAGE')

UNION
SELECT format('row-level security hides rows of %s from role %s', relname, current_user),
       'Give the role BYPASSRLS.',
       format('ALTER ROLE %I BYPASSRLS;', current_user),
       false
FROM pg_class
WHERE oid = ANY ($1::oid[]) AND row_security_active(oid)

UNION
SELECT format('role %s lacks EXECUTE on %s, with which onesource writes markers to the WAL', current_user, proname),
       'Grant it.',
       format('GRANT EXECUTE ON FUNCTION %s TO %I;', oid::regprocedure, current_user),
       false
FROM pg_proc
WHERE proname = 'pg_logical_emit_message'
  AND proargtypes[2] = 'text'::regtype
  AND NOT has_function_privilege(oid, 'EXECUTE')

UNION
SELECT format('the key of %s has a generated column, which pgoutput omits before PostgreSQL 18, '
              'so each change causes a full resync', c.relname),
       'Make a unique index on ordinary columns the replica identity.',
       NULL,
       true
FROM pg_class c, LATERAL ({{keyColumns}}) key, pg_attribute a
WHERE c.oid = ANY ($1::oid[])
  AND a.attrelid = c.oid AND a.attname = ANY (key.names) AND a.attgenerated <> ''
  AND current_setting('server_version_num')::int < 180000
