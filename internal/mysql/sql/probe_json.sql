{{/*
The result is [[]] only for a JSON expression. IF keeps MariaDB's JSON attribute only if both branches have it, and
JSON_ARRAY quotes a string that lacks it. The outer join gives a row without reading one.
*/}}
SELECT json_array(IF(false, {{.Expression}}, json_array()))
FROM (SELECT 1 AS onesource_probe) onesource_probe
LEFT JOIN {{.Table}} ON false
