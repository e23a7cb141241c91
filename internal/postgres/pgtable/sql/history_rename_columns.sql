{{- /* Moves the records of renamed columns to their current names. One statement lets columns exchange names. */ -}}
UPDATE {{.HistoryTable}}
SET column_name = new_name
FROM (VALUES {{range $i, $_ := .Columns}}{{if $i}}, {{end}}({{literal .OldName}}, {{literal .NewName}}){{end}})
     renames (old_name, new_name)
WHERE table_name = {{literal .TableName}} AND column_name = old_name
