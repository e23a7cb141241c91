{{- /* Counts the records of table $1 whose kind is $2 or $3, by column. */ -}}
SELECT column_name AS "column", count(*) AS "values"
FROM {{.HistoryTable}}
WHERE table_name = $1 AND kind IN ($2, $3)
GROUP BY 1
ORDER BY 1
