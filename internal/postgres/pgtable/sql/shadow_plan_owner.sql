{{- /*
Returns the statement that gives shadow table $2 to the owner of table $1, whose grants, backups and migrations must
reach it. It returns no row if the owners are equal, or if the role may not do that, which the preflight reports.
*/ -}}
SELECT format('ALTER TABLE %s OWNER TO %s', shadow.oid::regclass, live.relowner::regrole) AS sql
FROM pg_class live, pg_class shadow
WHERE live.oid = $1::oid AND shadow.oid = $2::oid AND shadow.relowner <> live.relowner
  AND {{canSetRole "live.relowner"}}
  AND (has_schema_privilege(live.relowner, live.relnamespace, 'CREATE') OR current_setting('is_superuser') = 'on')
