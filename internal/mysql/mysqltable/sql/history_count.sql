SELECT column_name, count(*)
FROM {{.History}}
WHERE table_name = {{.TableName}} AND {{.Condition}}
GROUP BY column_name
ORDER BY column_name
