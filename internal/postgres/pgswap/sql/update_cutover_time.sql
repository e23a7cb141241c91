{{- /* The pipeline is stored as JSON text. The time is in microseconds since the Unix epoch. */ -}}
UPDATE {{.PipelinesTable}}
SET {{.Column}} = regexp_replace({{.Column}}, '"{{.JSONKey}}":\d+',
    '"{{.JSONKey}}":' || (SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint))
WHERE id = ANY ({{.PipelineIDs}}::text[])
