{{/* In WHERE, the server rejects an aggregate or a window function. */}}
SELECT {{.Expression}}
FROM {{.Table}}
WHERE {{.Expression}} IS NULL
LIMIT 0
