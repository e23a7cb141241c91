{{- /*
The expected rows, with their old values. Here onesource_problem also names a unique index in which a changed row
would not be alone, which other statements learn only by writing the row.
*/ -}}
SELECT *,
{{- if .UniqueViolations}}
       coalesce(onesource_rule_problem,
                CASE WHEN onesource_changes THEN coalesce({{join .UniqueViolations ", "}}) || onesource_details END)
           AS onesource_problem
{{- else}}
       onesource_rule_problem AS onesource_problem
{{- end}}
FROM (
SELECT {{range .Values}}b.{{.Column.SQL}} AS onesource_old{{.Ordinal}},
       {{end}}{{.Problem}} AS onesource_rule_problem,
       {{.IsChanged}} AS onesource_changes,
       {{if .UniqueViolations}}{{.Details}} AS onesource_details,
       {{end -}}
       {{with .Coverage}}{{.}} AS onesource_coverage,
       {{end}}{{.SelectList}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
) expected
