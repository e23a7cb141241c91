{{- /* REPLICA IDENTITY FULL keeps DELETE working under a FOR ALL TABLES publication. */ -}}
DROP TABLE IF EXISTS {{.Table}};
CREATE TABLE {{.Table}} AS SELECT 1 AS marker;
ALTER TABLE {{.Table}} REPLICA IDENTITY FULL;
{{.ResetGrants}}
