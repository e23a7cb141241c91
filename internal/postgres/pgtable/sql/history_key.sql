{{- /*
Expression: a row's key in the history while the sync trigger of a rollback records key changes.
It is the newest alias of the key, which is NULL for an inserted row, or the key itself if it has no alias.
*/ -}}
(SELECT CASE count(*) WHEN 0 THEN {{.Key}} ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM {{.KeyAliases}}
 WHERE table_key = {{.Key}})
