{{/*
Selects the schemas of table c's column types, through domains and arrays, and those of their equality operators.
It omits pg_catalog.
*/ -}}
WITH RECURSIVE types (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    UNION
    SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END
    FROM types JOIN pg_type USING (oid)
    WHERE typnamespace <> 'pg_catalog'::regnamespace
),
custom AS (
    SELECT oid, typnamespace FROM types JOIN pg_type USING (oid) WHERE typnamespace <> 'pg_catalog'::regnamespace
)
SELECT nspname
FROM pg_namespace
WHERE nspname <> 'pg_catalog' AND oid IN (
    SELECT typnamespace FROM custom
    UNION ALL
    SELECT oprnamespace
    FROM custom
    JOIN pg_opclass ON opcintype = custom.oid AND opcdefault
    JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype) = (opcfamily, custom.oid, custom.oid)
    JOIN pg_operator o ON o.oid = amopopr AND oprname = '=')
ORDER BY nspname
