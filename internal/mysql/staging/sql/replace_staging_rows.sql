REPLACE INTO {{.Table}} ({{.Columns}})
VALUES {{.PlaceholderTuples}}
