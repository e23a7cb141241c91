{{- /*
For each unique index of the tables $1 that may use one of the columns $2, returns an expression over the expected
rows. It names the index if another row has the same values in it, and is otherwise NULL.
*/ -}}
SELECT format(
    'CASE WHEN (%1$s) IS NOT NULL AND %2$s AND count(*) FILTER (WHERE %2$s) OVER (PARTITION BY %1$s) > 1 THEN %3$L END',
    (SELECT string_agg(pg_get_indexdef(indexrelid, n, false), ', ') FROM generate_series(1, indnkeyatts) n),
    coalesce(pg_get_expr(indpred, indrelid), 'true'),
    'the corrected row would break unique index ' || relname
) AS sql
FROM pg_index
JOIN pg_class ON oid = indexrelid
WHERE indrelid = ANY ($1::oid[]) AND indisunique
  AND EXISTS (
      SELECT FROM pg_attribute
      WHERE attrelid = indrelid AND attname = ANY ($2::name[]) AND (attnum = ANY (indkey) OR indexprs IS NOT NULL))
