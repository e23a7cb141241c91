CREATE {{if .IsTemporary}}TEMPORARY {{end}}TABLE IF NOT EXISTS {{.Table}} (
    {{join .Definitions ",\n    "}}
) {{.Options}}
