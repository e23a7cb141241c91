{{- /* The body of the DO block that creates the successors. As one statement, statement_timeout bounds it. */ -}}
BEGIN
{{- template "sections.sql" .}}
END
