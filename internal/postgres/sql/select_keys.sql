SELECT {{join .Casts ", "}}{{if .WithOrdinal}}, ordinal{{end}}
FROM unnest({{join .Arrays ", "}}) WITH ORDINALITY AS keys ({{join .Names ", "}}, ordinal)
