{{- /* Indexes the columns on which a mirror is matched. It is idempotent. */ -}}
CREATE INDEX IF NOT EXISTS {{.Name}} ON {{.Mirror}} ({{.Operands}})
