{{- /* A query's result can depend on settings such as TimeZone, so it gets the defaults, not onesource's own. */ -}}
SET LOCAL search_path TO DEFAULT;
{{- range .Settings}}
SET LOCAL {{.Name}} TO DEFAULT;
{{- end}}
REFRESH MATERIALIZED VIEW {{if .IsConcurrent}}CONCURRENTLY {{end}}{{.View}}
