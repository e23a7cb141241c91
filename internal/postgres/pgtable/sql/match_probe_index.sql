{{- /* Returns the plan of a lookup by one side of a match. It has an index condition if any index serves that. */ -}}
SET LOCAL enable_seqscan = off;
EXPLAIN (FORMAT JSON) SELECT FROM {{.Table.SQL}} WHERE {{.Operand}} = (SELECT NULL::{{.Type}})
