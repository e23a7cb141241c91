{{- /*
Runs if a row made shadow_apply.sql fail. The same transaction inserts the rows again by shadow_copy_chunk.sql.
With the whole batch deleted first, unique values may move between its rows.
*/ -}}
DELETE FROM {{.Shadow}}
WHERE {{call .Filter ""}}
