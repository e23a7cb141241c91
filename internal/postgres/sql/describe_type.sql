{{/* Describes type $1 with the modifier $2. */ -}}
SELECT type_attributes.*
FROM (SELECT $1::oid AS atttypid, $2::int AS atttypmod) a,
     LATERAL ({{template "type_attributes.sql"}}) type_attributes
