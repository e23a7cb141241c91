{{/* Selects a built-in array type with the equality of type t, if t is an array of an enum or a domain. */ -}}
WITH RECURSIVE elements (oid) AS (
    SELECT t.typelem
    UNION
    SELECT typbasetype FROM elements JOIN pg_type USING (oid) WHERE typtype = 'd'
)
SELECT CASE e.typtype WHEN 'e' THEN 'text[]' ELSE format_type(e.typarray, -1) END
FROM elements JOIN pg_type e USING (oid)
WHERE e.typtype = 'e' OR (e.typnamespace = 'pg_catalog'::regnamespace AND e.typarray <> 0)
