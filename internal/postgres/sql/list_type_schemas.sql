{{/* Lists the schemas that the column types of relation $1 need. */ -}}
SELECT ARRAY({{template "type_schemas.sql"}}) AS names
FROM pg_class c
WHERE c.oid = $1::oid
