SELECT count(*)
FROM {{.Table}}
WHERE {{.Condition}}
