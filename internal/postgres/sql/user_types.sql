{{/* 16384 is FirstNormalObjectId. pg_range has rngmultitypid from version 14, so it is read through to_jsonb. */ -}}
WITH RECURSIVE used (id) AS (
    SELECT atttypid FROM pg_attribute WHERE {{.Condition}} AND attnum > 0 AND atttypid >= 16384
    UNION
    SELECT part
    FROM used JOIN pg_type outer_type ON outer_type.oid = id, LATERAL (
        VALUES (outer_type.typbasetype), (outer_type.typelem)
        UNION ALL
        SELECT atttypid FROM pg_attribute WHERE attrelid = outer_type.typrelid
        UNION ALL
        SELECT rngsubtype
        FROM pg_range r
        WHERE outer_type.typtype IN ('r', 'm') AND (rngtypid = id OR to_jsonb(r) ->> 'rngmultitypid' = id::text)
    ) parts (part)
    WHERE part >= 16384
)
TABLE used
