{{- /*
Corrects rows of a live table that has no trigger or rule, and records each replaced value, in one statement.
With the history's expected rows, it is also the statement of an undo, and of a rollback in place.

  - A row is written only if it still has the xmin that its values were computed from, so no write is lost.
  - A row that is right, or has a problem, is not written. A column that is right keeps its stored value.
  - The origin marker reaches the WAL before the first row, so the reader need not queue these rows again.
  - changed_at is taken after the rows were read, so it is later than the commit of each row event that led to them.

It returns the number of rows written, and the number that were stale or had a problem.
*/ -}}
WITH {{template "history_backlog.sql" .}},
stale (
    problem, version, {{columns "" .StaleKey}}
    {{- range .Values}},
    old{{.Ordinal}}, new{{.Ordinal}}, effective{{.Ordinal}}, reason{{.Ordinal}}, master_key{{.Ordinal}}
    {{- end}}
) AS MATERIALIZED (
SELECT {{.Problem}}, b.onesource_xmin, {{columns "b." .Table.Key}}
{{- range .Values}},
       b.{{.Column.SQL}}, {{.SQL}}, {{.Effective}},
       {{template "history_reason.sql" $.ReasonFields .}}, {{.MasterKey}}
{{- end}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
  AND ({{.Problem}} IS NOT NULL OR {{.IsChanged}})
),
written AS (
    UPDATE {{.Table.SQL}} b
    SET {{- range $i, $_ := .Values}}{{if $i}},{{end}}
        {{.Column.SQL}} = CASE WHEN {{valuesDiffer .Column (print "s.old" .Ordinal) (print "s.new" .Ordinal)}}
            THEN s.new{{.Ordinal}} ELSE b.{{.Column.SQL}} END
    {{- end}}
    FROM stale s
    WHERE {{.HasSameKey}} AND b.xmin = s.version AND s.problem IS NULL
      AND (SELECT pg_logical_emit_message(true, 'onesource', {{.OriginMarker}}) FROM stale LIMIT 1) IS NOT NULL
    RETURNING {{keyText "b." .Table.Key}} AS row_key, s.*
),
replaced {{template "history_columns.sql"}} AS (
    SELECT (SELECT clock_timestamp()), *, NULL::bigint, NULL::timestamptz
    FROM (
    {{- range $i, $_ := .Values}}
        {{- $old := print "old" .Ordinal}}
        {{- $new := print "new" .Ordinal}}
        {{- if $i}}
        UNION ALL
        {{- end}}
        SELECT effective{{.Ordinal}}, row_key, {{literal .Column.Name}},
               {{valueText .Column $old}}, {{valueText .Column $new}},
               '{{$.Kind}}', reason{{.Ordinal}}, {{.Master}}, master_key{{.Ordinal}}
        FROM written
        WHERE {{valuesDiffer .Column $old $new}}
    {{- end}}
    ) changed
),
{{template "history_insert.sql" .}}
SELECT count(*), (SELECT count(*) FROM stale)
FROM written
