{{- /*
Records each value that a cutover replaced, by applying the rule to the retired table, which is b here.
It skips a rejected row that still holds its old values in the live table, as that row was not corrected.
With no live table to compare with, it skips every rejected row.
*/ -}}
WITH replaced {{template "history_columns.sql"}} AS (
SELECT {{timestamp .CutoverTime}}, NULL::timestamptz, {{keyText "b." .Key}}, v.*, NULL::bigint, NULL::timestamptz
{{template "expected_from.sql" .From}},
LATERAL (
    VALUES
    {{- range $i, $_ := .Values}}{{if $i}},{{end}}
        ({{literal .Column.Name}}, {{valueText .Column (print "b." .Column.SQL)}}, {{valueText .Column .SQL}},
         '{{$.Kind}}', '{{$.Kind}}', {{.Master}}, {{.MasterKey}})
    {{- end}}
) v
WHERE {{call .Filter "b."}}
  AND {{.IsChanged}}
  AND ({{keyBytes (keyText "b." .Key)}}
           NOT IN (SELECT row_key FROM {{.RejectsTable}} WHERE target = {{literal .TargetID}})
{{- if .LiveTable}}
       OR NOT EXISTS (
           SELECT FROM {{.LiveTable}} live
           WHERE {{equal "live." "b." .Key}} AND NOT {{rowsDiffer "live." "b." .OwnedColumns}})
{{- end}})
),
{{template "history_insert.sql" .}}
SELECT
