{{/*
Selects 'text' if type t is a composite or range type that contains an enum or a domain, and whose equal values always
have the same text.
*/ -}}
WITH RECURSIVE parts (oid, collation_id) AS (
    SELECT t.oid, 0::oid
    UNION
    SELECT child.*
    FROM parts JOIN pg_type p USING (oid), LATERAL (
        SELECT p.typbasetype, p.typcollation WHERE p.typtype = 'd'
        UNION ALL
        SELECT p.typelem, 0 WHERE p.typtype = 'b' AND p.typcategory = 'A'
        UNION ALL
        SELECT rngsubtype, rngcollation FROM pg_range WHERE rngtypid = p.oid
        UNION ALL
        SELECT atttypid, attcollation FROM pg_attribute WHERE attrelid = p.typrelid AND attnum > 0 AND NOT attisdropped
    ) child
)
SELECT 'text'
FROM parts
JOIN pg_type p USING (oid)
LEFT JOIN pg_collation c ON c.oid = collation_id
HAVING bool_or(p.typtype IN ('e', 'd'))
   AND bool_and(c.collisdeterministic IS NOT FALSE AND (
           p.typtype IN ('e', 'd', 'r', 'c')
           OR p.typcategory = 'A'
           OR p.oid = ANY ('{bool,int2,int4,int8,text,varchar,uuid,bytea,date,timestamp,timestamptz}'::regtype[])))
