{{- /*
Returns the ID of the mirror in schema $1 and under the name prefix $2 that has the ID $3.
Failing that, it returns the oldest one whose comment has the definition hash $4.
*/ -}}
SELECT substr(relname, length($2) + 1)
FROM pg_class
WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) AND relkind = 'r'
  AND starts_with(relname, $2) AND substr(relname, length($2) + 1) !~ '_'
  AND (relname = $2 || $3 OR strpos(obj_description(oid, 'pg_class'), $4) > 0)
ORDER BY relname = $2 || $3 DESC, oid
LIMIT 1
