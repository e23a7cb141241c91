SELECT {{.SelectList}}
FROM {{.Table}}
WHERE {{.Condition}}
ORDER BY {{.OrderBy}}
LIMIT 1 OFFSET {{.Offset}}
