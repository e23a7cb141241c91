{{- /*
The FROM clause of the expected-row query. No join drops or repeats a row of the table.
The pipeline's where and the expressions of matches are evaluated in the first subquery, so they see only the table's
own columns.
*/ -}}
FROM (SELECT *, xmin AS onesource_xmin, {{.Scope}} AS onesource_in_scope
{{- range .Expressions}},
             {{.}}
{{- end}} FROM {{.Table}}) b

{{- /* One join for each master, parents first. If several rows match, that is a problem, and none of them applies. */}}
{{- range .Masters}}
{{- if .IsUnique}}
LEFT JOIN (
    SELECT *, {{.Problem}} AS problem
    FROM {{call .GetMirror}}
) {{.Alias}} ON {{.Scope}} AND ({{.Parent}}) = ({{.Match}})
{{- else}}
LEFT JOIN LATERAL (
    SELECT *, CASE WHEN count(*) OVER () > 1 THEN (
                       SELECT {{literal (print "several rows of " .MasterName " match")}} || ' (' || left(concat(
                           'match value ', min({{.MatchText}}), ', keys ',
                           string_agg({{.KeyText}}, '; ' ORDER BY {{.KeyText}} COLLATE "C")), 400) || ')'
                       FROM {{call .GetMirror}} other
                       WHERE ({{.OtherMatch}}) = ({{.Match}}))
                   ELSE {{.Problem}} END AS problem
    FROM {{call .GetMirror}} m
    WHERE {{.Scope}} AND ({{.Parent}}) = ({{.Match}})
    LIMIT 1
) {{.Alias}} ON true
{{- end}}
{{- end}}

{{- /*
For a rollback or an undo. The first join is one index probe, which is all that a row with no records needs.
It aggregates, as a LIMIT would let the planner scan the history for each row.
*/}}
{{- with $history := .History}}
LEFT JOIN LATERAL (
    SELECT count(*){{range .Columns}}, bool_or(column_name = {{literal .Column.Name}}) AS {{.Alias}}{{end}}
    FROM {{.HistoryTable}}
    WHERE {{indexedKey "row_key"}} = {{indexedKey .Key}} AND row_key = {{.Key}}
      AND table_name = {{literal .TableName}} AND superseded_at IS NULL AND effective >= {{timestamp .Since}}
) has_records ON true

{{- /*
Then one join for each column finds its original value, but only if the row still holds what the newest record wrote.
It walks back for as long as each record replaced what the one before it wrote. A break in that chain is a write of
the application, which is kept. The default of lead() differs from old_value, so the oldest record ends the chain.
*/}}
{{- range .Columns}}
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM {{$history.HistoryTable}}
            WHERE {{indexedKey "row_key"}} = {{indexedKey $history.Key}} AND row_key = {{$history.Key}}
              AND table_name = {{literal $history.TableName}} AND superseded_at IS NULL
              AND effective >= {{timestamp $history.Since}}
              {{- with $history.Until}} AND effective < {{timestamp .}}{{end}}
              AND {{.IsReverted}} AND column_name = {{literal .Column.Name}}
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.{{.Alias}} AND written IS NOT DISTINCT FROM {{valueText .Column (print "b." .Column.SQL)}}
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) {{.Alias}} ON true
{{- end}}
{{- end}}

{{- /* Names the first constraint that the changed row would violate. OFFSET 0 evaluates that once for each row. */}}
{{- with .Constraints}}
LEFT JOIN LATERAL (
    SELECT CASE
    {{- range .Constraints}}
        {{- if .IsForeignKey}}
        WHEN {{range .Columns}}candidate.{{.Own}} IS NOT NULL AND {{end}}NOT EXISTS (
            SELECT FROM {{.ReferencedTable}} referenced
            WHERE {{range $i, $_ := .Columns}}{{if $i}} AND {{end -}}
                  referenced.{{.Referenced}} = candidate.{{.Own}}{{end}}
        )
        {{- else}}
        WHEN NOT ({{.Expression}})
        {{- end}}
        THEN {{literal .FormatReason}} || {{$.Constraints.Details}}
    {{- end}}
    END AS violation
    FROM (SELECT {{.SelectList}}) candidate
    WHERE {{.IsChanged}}
    OFFSET 0
) checked ON true
{{- end -}}
