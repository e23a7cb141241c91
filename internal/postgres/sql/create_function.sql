CREATE OR REPLACE FUNCTION {{.Signature}} {{.Attributes}}
LANGUAGE plpgsql
SET search_path = pg_catalog, {{with .SearchPath}}{{.}}, {{end}}pg_temp
AS {{.BodyLiteral}}
