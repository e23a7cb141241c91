DELETE FROM {{.Table}}
WHERE {{.Condition}}
