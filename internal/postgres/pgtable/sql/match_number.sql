{{- /* Expression: Text as a number of Type, or NULL if it is none. It cannot fail, and can be indexed. */ -}}
(CASE WHEN {{.Text}}::text COLLATE "C" ~ '{{.Syntax}}' THEN{{" "}}
{{- if eq .Type "bigint" -}}
    CASE WHEN abs({{.Text}}::text::numeric) <= 9223372036854775807 THEN {{.Text}}::text::bigint END
{{- else -}}
    {{.Text}}::text::numeric
{{- end}} END)
