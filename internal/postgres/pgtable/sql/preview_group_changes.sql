{{- /*
Groups the changes by column, old value and new value. For the largest groups of each column, it returns the row count,
the column's number of groups, its name, both values and a key.
*/ -}}
SELECT row_count, group_count, name, old, new, sample_key
FROM (
    SELECT v.*, count(*) AS row_count, min({{keyText "previewed." .Table.Key}} COLLATE "C") AS sample_key,
           count(*) OVER (PARTITION BY v.ordinal) AS group_count,
           row_number() OVER (PARTITION BY v.ordinal ORDER BY count(*) DESC, v.old, v.new) AS rank
    FROM (
{{template "preview_rows.sql" .}}    ) previewed,
    LATERAL (
        VALUES
        {{- range $i, $_ := .Values}}{{if $i}},{{end}}
            ({{.Ordinal}}, {{literal .Column.Name}}, {{valueText .Column (print "onesource_old" .Ordinal)}},
             {{valueText .Column (print "previewed." .Column.SQL)}})
        {{- end}}
    ) v (ordinal, name, old, new)
    WHERE onesource_changes AND onesource_problem IS NULL AND v.old IS DISTINCT FROM v.new
    GROUP BY v.ordinal, v.name, v.old, v.new
) ranked
WHERE rank <= {{.Limit}}
ORDER BY ordinal, rank
