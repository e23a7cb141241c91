{{- /* A fragment: the OIDs of table $1 and of each relation whose definition a swap of it changes. */ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "ARRAY[$1::oid]"}}
SELECT $1::oid
UNION
SELECT unnest(ARRAY[conrelid, confrelid])
FROM pg_constraint
WHERE contype = 'f' AND $1 IN (conrelid, confrelid)
UNION
SELECT ev_class
FROM pg_rewrite r
JOIN pg_depend ON (classid, objid) = ('pg_rewrite'::regclass, r.oid)
WHERE (refclassid, refobjid) IN (TABLE replaced)
UNION
SELECT polrelid
FROM pg_policy p
JOIN pg_depend ON (classid, objid) = ('pg_policy'::regclass, p.oid)
WHERE (refclassid, refobjid) IN (TABLE replaced)
