{{- /* Under READ COMMITTED, a lookup by the unique key locks only these rows, and no gap. */ -}}
SELECT {{.SelectList}}
FROM {{.Table}} FORCE INDEX ({{.Index}})
WHERE {{.Condition}}
{{.LockClause}}
