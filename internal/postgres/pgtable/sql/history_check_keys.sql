{{- /* True if the table has rows, but none with a key that the history has under the name $1. */ -}}
SELECT count(*) >= {{.MinEvidence}} AND count(present.key) = 0 AND EXISTS (SELECT FROM {{.Table.SQL}})
FROM (SELECT DISTINCT row_key FROM {{.HistoryTable}} WHERE table_name = $1 AND superseded_at IS NULL) recorded
LEFT JOIN (SELECT {{keyText "" .Table.Key}} FROM {{.Table.SQL}}) present (key) ON present.key = row_key
