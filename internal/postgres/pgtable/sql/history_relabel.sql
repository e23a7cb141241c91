{{- /* Expression: the text $1 of an enum or of an enum array, with each renamed label replaced. */ -}}
{{- $former := literal .FormerLabels -}}
{{- $current := literal .CurrentLabels -}}
{{- if .IsArray -}}
ARRAY(SELECT coalesce(({{$current}}::text[])[array_position({{$former}}::text[], label)], label)
      FROM unnest($1::text[]) label)::text
{{- else -}}
coalesce(({{$current}}::text[])[array_position({{$former}}::text[], $1)], $1)
{{- end}}
