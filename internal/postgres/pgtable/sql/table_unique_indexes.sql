{{- /* Lists the key expressions and the predicate of each valid unique index of the tables $1. */ -}}
SELECT ARRAY(SELECT pg_get_indexdef(indexrelid, n, false) FROM generate_series(1, indnkeyatts) n) AS expressions,
       coalesce(pg_get_expr(indpred, indrelid), 'true') AS predicate
FROM pg_index
WHERE indrelid = ANY ($1::oid[]) AND indisunique AND indisvalid
ORDER BY indexrelid
