{{- /* REPLICA IDENTITY FULL keeps DELETE working under a FOR ALL TABLES publication. */ -}}
DROP VIEW IF EXISTS {{.ExpectedView}};
CREATE TABLE IF NOT EXISTS {{.StatusTable}} (message text, is_error boolean);
ALTER TABLE {{.StatusTable}} REPLICA IDENTITY FULL;
DELETE FROM {{.StatusTable}};
{{call .ResetGrants .StatusTable}};
CREATE TABLE IF NOT EXISTS {{.KeyAliasTable}} (table_key text, history_key text, assigned_at timestamptz);
ALTER TABLE {{.KeyAliasTable}} REPLICA IDENTITY FULL;
DELETE FROM {{.KeyAliasTable}};
{{call .ResetGrants .KeyAliasTable}};
CREATE INDEX IF NOT EXISTS {{.KeyAliasIndex}} ON {{.KeyAliasTable}} USING hash (table_key);
CREATE VIEW {{.ExpectedView}} AS
{{.ExpectedQuery}};
{{call .ResetGrants .ExpectedView}}
