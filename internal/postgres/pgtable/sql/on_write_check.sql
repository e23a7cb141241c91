{{- /* Reports what prevents on_write: correct on table $1, whose owned columns are $2. */ -}}
SELECT format('role %s lacks the TRIGGER privilege on table %s, which on_write needs',
              current_user, relname) AS message,
       'Grant it.' AS hint,
       format('GRANT TRIGGER ON %s TO %I;', oid::regclass, current_user) AS sql
FROM pg_class
WHERE oid = $1::oid AND NOT has_table_privilege(oid, 'TRIGGER')
UNION ALL
SELECT format('table %s is partitioned, and can have the trigger of on_write only from PostgreSQL 13', relname),
       'Remove on_write, or upgrade the server.',
       NULL
FROM pg_class
WHERE oid = $1::oid AND relkind = 'p' AND current_setting('server_version_num')::int < 130000
UNION ALL
SELECT format('table %s: on_write could make a write violate exclusion constraint %s', conrelid::regclass, conname),
       'Remove on_write.',
       NULL
FROM pg_constraint
WHERE conrelid = $1::oid AND contype = 'x'
  AND conkey && ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = conrelid AND attname = ANY ($2::name[]))
