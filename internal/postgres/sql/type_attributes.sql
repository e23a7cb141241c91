{{/* Describes the type in a.atttypid and a.atttypmod, resolving domains to their base type t. */ -}}
WITH RECURSIVE chain AS (
    SELECT a.atttypid AS oid, a.atttypmod AS typmod, 0 AS depth
    UNION ALL
    SELECT t.typbasetype, t.typtypmod, depth + 1
    FROM chain JOIN pg_type t ON t.oid = chain.oid
    WHERE t.typtype = 'd'
)
SELECT format_type(a.atttypid, a.atttypmod) AS declared_type,
       format_type(t.oid, -1) AS base_type,
       t.typnamespace <> 'pg_catalog'::regnamespace AS is_custom_type,
       t.typtype = 'e' AS is_enum,
       depth > 0 AS is_domain,
       t.oid::bigint AS base_type_id,
       CASE WHEN typmod < 4 THEN 0
            WHEN t.oid = 'numeric'::regtype THEN (typmod - 4) >> 16
            WHEN t.oid IN ('varchar'::regtype, 'bpchar'::regtype) THEN typmod - 4
            ELSE 0
       END AS length,
       CASE WHEN t.oid = 'numeric'::regtype AND typmod >= 4 THEN (((typmod - 4) & 2047) # 1024) - 1024
            ELSE 0
       END AS scale
FROM chain JOIN pg_type t ON t.oid = chain.oid
ORDER BY depth DESC
LIMIT 1
