{{- /*
Copies a chunk of expected rows into the shadow table, which must not have them yet. The WHERE passes every row.
For a row with a problem it sets a flag, after which shadow_list_rejected.sql runs in the same transaction.
*/ -}}
INSERT INTO {{.Shadow}} ({{columns "" .StoredColumns}}) OVERRIDING SYSTEM VALUE
SELECT {{columns "" .StoredColumns}}
FROM (
{{template "expected_rows.sql" .}}) expected
WHERE CASE WHEN onesource_problem IS NULL THEN true ELSE set_config('onesource.problem', 'seen', true) <> '' END
