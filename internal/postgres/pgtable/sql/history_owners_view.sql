{{- /* Shows a role only the records of the tables whose owner's privileges it has. */ -}}
CREATE OR REPLACE VIEW {{.View}} WITH (security_barrier) AS
SELECT changed_at, table_name, row_key, column_name, old_value, new_value, kind, reason, master, master_key
FROM {{.HistoryTable}}
WHERE table_name IN (
    SELECT name
    FROM (VALUES {{range $i, $_ := .Owners}}{{if $i}}, {{end}}({{literal .TableName}}, {{.RoleID}}::oid){{end}})
         owners (name, owner)
    WHERE pg_has_role(owner, 'USAGE')
)
