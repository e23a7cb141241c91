{{- /*
The expected-row query. It returns each row that passes Filter exactly once, under the table's column names:

  - a column that a master owns is expected_value_master.sql, or in a rollback or undo expected_value_history.sql
  - if a constraint would be violated, each of those is the row's own value instead
  - any other column is the row's own value; generated columns are not recomputed
  - onesource_problem says why the row keeps values that it should not have, or is NULL

It reads only this database, and takes no row lock.
*/ -}}
SELECT {{.SelectList}},
       {{.Problem}} AS onesource_problem
{{- with .Coverage}},
       {{.}} AS onesource_coverage
{{- end}}
{{template "expected_from.sql" .From}}
WHERE {{call .Filter "b."}}
