SELECT id, row_key
FROM {{.History}} FORCE INDEX (PRIMARY)
WHERE table_name = {{.TableName}} AND {{.Condition}}
ORDER BY id
LIMIT 500
