{{- /* REFRESH runs as the owner, who can read the shadow tables only within this transaction. */ -}}
{{- with .UnreadableTables}}GRANT SELECT ON {{join . ", "}} TO {{$.Owner}};
{{end}}{{.Refresh}}
{{- with .UnreadableTables}};
REVOKE SELECT ON {{join . ", "}} FROM {{$.Owner}}
{{- end}}
