{{- /* Pairs each of the given keys with each other row that holds its expected value in one unique index. */ -}}
{{- $aliases := join .Aliases ", " -}}
SELECT expected.key, actual.key
FROM (
    SELECT {{keyText "" .Table.Key}}, {{join .Index.Expressions ", "}}
    FROM (
{{template "expected_rows.sql" .}}    ) expected_rows
    WHERE {{.Index.Predicate}}
) expected (key, {{$aliases}})
JOIN (
    SELECT {{keyText "" .Table.Key}}, {{join .Index.Expressions ", "}}
    FROM {{.HolderTable}}
    WHERE {{.Index.Predicate}}
) actual (key, {{$aliases}}) USING ({{$aliases}})
WHERE expected.key <> actual.key
ORDER BY 1, 2
