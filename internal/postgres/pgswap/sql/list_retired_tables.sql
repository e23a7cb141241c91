{{- /* The tables of schema $2 that have the guard trigger $1. */ -}}
SELECT relname AS sql
FROM pg_trigger
JOIN pg_class c ON c.oid = tgrelid
JOIN pg_namespace n ON n.oid = relnamespace
WHERE tgname = $1 AND nspname = $2
