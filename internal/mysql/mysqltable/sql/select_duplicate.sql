SELECT 1
FROM {{.Mirror}}
WHERE {{join .Columns " IS NOT NULL AND "}} IS NOT NULL
GROUP BY {{join .Columns ", "}}
HAVING count(*) > 1
LIMIT 1
