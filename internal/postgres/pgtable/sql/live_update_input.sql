{{- /* The rows of live_select_stale.sql as the table u, from one text array for each column. */ -}}
unnest({{join .Arrays ", "}})
     WITH ORDINALITY u ({{columns "" .InputKeyColumns}}, version
     {{- range .Values}},
     stale{{.Ordinal}}, old{{.Ordinal}}, new{{.Ordinal}}, effective{{.Ordinal}},
     reason{{.Ordinal}}, master_key{{.Ordinal}}
     {{- end}}, ordinal)
{{- /* no final newline */ -}}
