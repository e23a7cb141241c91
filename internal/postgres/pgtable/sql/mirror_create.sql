{{- /*
Creates a mirror. Its primary key is the master's, and it has no other constraint to refuse a row.
change_time is the commit time of the row's last change, in Unix microseconds. It is NULL for a backfilled row.
*/ -}}
CREATE TABLE {{.Mirror}} (
{{- range .Columns}}
    {{.SQL}} {{.BaseType}}{{with .Collation}} COLLATE {{.}}{{end}},
{{- end}}
    change_time bigint,
    PRIMARY KEY ({{columns "" .Key}})
)
