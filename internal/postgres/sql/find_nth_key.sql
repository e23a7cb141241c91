SELECT {{.Key}}
FROM {{.Table}}
WHERE {{.Filter}}
ORDER BY {{.Key}}
OFFSET {{.Offset}} LIMIT 1
