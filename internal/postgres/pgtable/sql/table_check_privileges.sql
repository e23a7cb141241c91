{{- /* Reports each of the tables $1 that the role may not update. */ -}}
SELECT format('role %s lacks the UPDATE privilege on table %s', current_user, relname) AS message,
       'Grant it.' AS hint,
       format('GRANT UPDATE ON %s TO %I;', oid::regclass, current_user) AS sql
FROM pg_class
WHERE oid = ANY ($1::oid[]) AND NOT has_table_privilege(oid, 'UPDATE')
