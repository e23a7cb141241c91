{{- /*
Counts the rows that an edited rule would change, and then the values of each of its columns. A value counts only if
the applied rule would not write it too. A column that both rules derive alike can differ only in a row that the applied
rule rejects. Its values are not compared, as the two rules may have read a changing master at different times.
*/ -}}
SELECT count(*) FILTER (WHERE {{range $i, $_ := .Columns}}{{if $i}} OR {{end}}changes{{.Proposed.Ordinal}}{{end}})
{{- range .Columns}},
       count(*) FILTER (WHERE changes{{.Proposed.Ordinal}})
{{- end}}
FROM (
    SELECT {{range $i, $_ := .Columns}}{{if $i}},
           {{end}}
           {{- $proposed := print "onesource_proposed" .Proposed.Ordinal}}
           {{- valuesDiffer .Proposed.Column $proposed (print "onesource_actual" .Proposed.Ordinal)}}
           {{- if .HasSameDerivation}} AND onesource_applied_problem IS NOT NULL
           {{- else}} AND {{valuesDiffer .Proposed.Column $proposed (print "onesource_applied" .Proposed.Ordinal)}}
           {{- end}} AS changes{{.Proposed.Ordinal}}
           {{- end}}
    FROM (
        SELECT {{columns "b." .Proposed.Table.Key}}
        {{- range .Columns}},
               b.{{.Proposed.Column.SQL}} AS onesource_actual{{.Proposed.Ordinal}},
               {{.Proposed.SQL}} AS onesource_proposed{{.Proposed.Ordinal}}
        {{- end}}
{{template "expected_from.sql" .Proposed.From}}
        WHERE {{.Proposed.IsChanged}}
    ) proposed
    JOIN (
        SELECT {{columns "b." .Applied.Table.Key}}, {{.Applied.Problem}} AS onesource_applied_problem
        {{- range .Columns}},
               {{.AppliedSQL}} AS onesource_applied{{.Proposed.Ordinal}}
        {{- end}}
{{template "expected_from.sql" .Applied.From}}
    ) applied ON {{equal "proposed." "applied." .Proposed.Table.Key}}
) compared
