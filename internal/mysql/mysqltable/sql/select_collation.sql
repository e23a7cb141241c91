{{/* The outer join gives a row without reading one. */ -}}
SELECT collation({{.Expression}})
FROM (SELECT 1 AS onesource_probe) onesource_probe
LEFT JOIN {{.Table}} ON false
