{{- /*
Lists the corrections of table $2 that belong to the rows with the keys $1, with times in Unix microseconds.
The subquery hides the array's size from the planner, which then probes the index.
*/ -}}
SELECT DISTINCT
       row_key,
       changed_at,
       (extract(epoch FROM coalesce(moved_at, changed_at)) * 1000000)::bigint,
       coalesce(moved_ordinal, 0),
       coalesce((extract(epoch FROM rekeyed_at) * 1000000)::bigint, 0),
       coalesce(transaction_id, 0)
FROM {{.HistoryTable}}
WHERE {{indexedKey "row_key"}} = ANY (ARRAY(SELECT {{indexedKey "key"}} FROM unnest($1::text[]) key))
  AND table_name = $2 AND superseded_at IS NULL
