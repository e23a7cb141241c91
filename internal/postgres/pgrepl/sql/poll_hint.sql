{{/* Follows the hint of a refusal that polling removes. */ -}}
' Alternatively, give the database poll, as in poll: 1m, which needs only SELECT.'
{{- "" -}}
