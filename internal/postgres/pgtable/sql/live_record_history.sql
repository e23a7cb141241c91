{{- /*
Step 3 of 3, in the transaction of live_update.sql. Records what the written rows hold now that their triggers have
run, and returns the rows that were not written or do not hold their expected values.
A row version that is visible although its transaction is in progress was written by this one or a subtransaction.
changed_at is taken after the rows were read, so it is later than the commit of each row event that led to them.
*/ -}}
WITH result AS (
    SELECT u.*, {{keyText "b." .Table.Key}} AS row_key,
    {{- range .Values}}
           CASE WHEN u.stale{{.Ordinal}} IS NOT NULL THEN {{valueText .Column (print "b." .Column.SQL)}} END
               AS actual{{.Ordinal}},
    {{- end}}
           b.xmin::text = u.version AS unchanged,
           CASE WHEN b.xmin::text = u.version THEN false
                WHEN age(b.xmin) = 0 THEN true
                WHEN age(b.xmin) < 0 THEN txid_status(txid_current() - age(b.xmin)) = 'in progress'
                ELSE false END AS written
    FROM {{template "live_update_input.sql" .}}
    LEFT JOIN {{.Table.SQL}} b ON ({{operands "b." .Table.Key}}) = ({{.InputKey}})
),
replaced {{template "history_columns.sql"}} AS (
    SELECT (SELECT clock_timestamp()), v.*, NULL::bigint, NULL::timestamptz
    FROM result, LATERAL (
        VALUES
        {{- range $i, $_ := .Values}}{{if $i}},{{end}}
            (effective{{.Ordinal}}::timestamptz, row_key, {{literal .Column.Name}}, old{{.Ordinal}}, actual{{.Ordinal}},
             '{{$.Kind}}', reason{{.Ordinal}}, {{.Master}}, master_key{{.Ordinal}})
        {{- end}}
    ) v
    WHERE written
),
{{template "history_insert.sql" .}}
SELECT ordinal, written, unchanged{{range .Values}}, actual{{.Ordinal}}{{end}}
FROM result
WHERE NOT written{{range .Values}} OR actual{{.Ordinal}} IS DISTINCT FROM new{{.Ordinal}}{{end}}
