{{- /*
Gives each record its row's current key, and keeps the first key in recorded_key.
After a change of type, a key that the new type cannot hold stays as it is, and so identifies no row.
If the key has other columns now, the row is found by its former key; the records of a missing row are superseded.
*/ -}}
WITH former AS MATERIALIZED (
    SELECT row_key AS onesource_key
    {{- range .Parts}},
           {{.Converter}}(parts[{{.Ordinal}}])::{{.Column.BaseType}} AS {{.Column.SQL}}
    {{- end}}
    FROM (
        SELECT DISTINCT row_key
        FROM {{.HistoryTable}}
        WHERE table_name = {{literal .TableName}} AND superseded_at IS NULL
    ) keys,
    LATERAL (
        SELECT ARRAY(SELECT regexp_replace(part[1], '\\(.)', '\1', 'g')
                     FROM regexp_matches(row_key || ',', '((?:[^,\\]|\\.)*),', 'g') part)
    ) split (parts)
),
present AS (
    SELECT onesource_key AS old_key,
{{- if .IsRedefined}}
           CASE WHEN num_nulls(b.{{(index .Table.Key 0).SQL}}) = 0 THEN {{keyText "b." .Table.Key}} END AS new_key
    FROM former
    LEFT JOIN {{.Table.SQL}} b ON {{equal "b." "former." .FormerKey}}
{{- else}}
           CASE WHEN num_nulls({{columns "former." .FormerKey}}) = 0 THEN {{keyText "former." .FormerKey}}
                ELSE onesource_key END AS new_key
    FROM former
{{- end}}
)
UPDATE {{.HistoryTable}}
SET row_key = coalesce(new_key, row_key),
    recorded_key = coalesce(recorded_key, row_key),
{{- if .IsRedefined}}
    rekeyed_at = clock_timestamp(),
{{- end}}
    superseded_at = CASE WHEN new_key IS NULL THEN now() END
FROM present
WHERE table_name = {{literal .TableName}} AND superseded_at IS NULL
  AND row_key = old_key AND new_key IS DISTINCT FROM old_key
