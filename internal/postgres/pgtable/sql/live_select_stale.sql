{{- /*
Step 1 of 3 of a correction that live_correct.sql cannot do; live_update.sql and live_record_history.sql follow.
Returns the problem, xmin and key of each row that is stale or has a problem, and six columns for each owned column:
true, the actual value, the expected value, the effective time, the reason and the master's key, or six NULLs if it is
right. It takes no row lock.
*/ -}}
WITH {{template "history_backlog.sql" .}}
SELECT {{.Problem}}, b.onesource_xmin, {{columns "b." .Table.Key}}
{{- range .Values}},
       {{- $isStale := valuesDiffer .Column .SQL (print "b." .Column.SQL)}}
       CASE WHEN {{$isStale}} THEN true END,
       CASE WHEN {{$isStale}} THEN b.{{.Column.SQL}} END,
       CASE WHEN {{$isStale}} THEN {{.SQL}} END,
       CASE WHEN {{$isStale}} THEN {{.Effective}} END,
       CASE WHEN {{$isStale}} THEN {{template "history_reason.sql" $.ReasonFields .}} END,
       CASE WHEN {{$isStale}} THEN {{.MasterKey}} END
{{- end}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
  AND ({{.Problem}} IS NOT NULL OR {{.IsChanged}})
