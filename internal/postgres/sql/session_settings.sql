{{/* Applies the settings to the session, except those that the server is too old to have. */ -}}
SELECT pg_catalog.set_config(name, value, false)
FROM (VALUES
{{- range $i, $setting := .}}{{if $i}},{{end}}
    ('{{$setting.Name}}', '{{$setting.Value}}')
{{- end}}
) settings (name, value)
WHERE pg_catalog.current_setting(name, true) IS NOT NULL
