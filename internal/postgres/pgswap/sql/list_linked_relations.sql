{{- /* The views of table $1, the routines that a swap of it changes, and those of the tables $2 that it alters. */ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "ARRAY[$1::oid]"}}
SELECT oid::bigint AS id
FROM pg_class
WHERE oid IN ({{template "linked_relations.sql"}})
  AND (relkind IN ('v', 'm') OR oid = ANY ($2::oid[]))
UNION
SELECT objid::bigint
FROM pg_depend
WHERE classid = 'pg_proc'::regclass AND (refclassid, refobjid) IN (TABLE replaced)
