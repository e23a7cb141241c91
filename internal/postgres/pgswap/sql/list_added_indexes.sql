{{- /* The indexes of the shadow table $1 that lack the suffix of those that onesource creates. */ -}}
SELECT relname AS sql
FROM pg_index
JOIN pg_class ON oid = indexrelid
WHERE indrelid = $1::oid AND relname !~ '_os[0-9a-f]{6}$'
