{{- /* CASCADE drops the triggers. */ -}}
DROP FUNCTION IF EXISTS {{.Function}} CASCADE;
DROP VIEW IF EXISTS {{.ExpectedView}};
DROP TABLE IF EXISTS {{.StatusTable}}, {{.KeyAliasTable}}
