{{/* Selects the built-in type that has the equality of the custom type $1, or NULL if there is none. */ -}}
SELECT CASE WHEN t.typtype = 'e' THEN 'text'
            ELSE coalesce(({{template "built_in_array_type.sql"}}), ({{template "built_in_text_type.sql"}}))
       END AS name
FROM pg_type t
WHERE t.oid = $1::oid
