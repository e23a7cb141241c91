{{/* Describes relation $1.$2. The aliases in columns match the fields of columnRow. */ -}}
SELECT c.oid::bigint AS id,
       key.names AS key_names,
       c.relkind = 'v' AS is_view,
       (SELECT json_agg(described) FROM (
            SELECT a.attname AS name,
                   {{template "is_not_null.sql"}} AS not_null,
                   a.attgenerated = 'v' AS is_virtual,
                   type_attributes.*,
                   (SELECT format('%s.%I', collnamespace::regnamespace, collname)
                    FROM pg_collation
                    WHERE oid = a.attcollation AND collname <> 'default') AS collation,
                   (SELECT pg_get_expr(adbin, adrelid)
                    FROM pg_attrdef
                    WHERE (adrelid, adnum) = (c.oid, a.attnum) AND a.attgenerated <> '') AS generation_expression
            FROM pg_attribute a, LATERAL ({{template "type_attributes.sql"}}) type_attributes
            WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            ORDER BY a.attnum
        ) described) AS columns
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN LATERAL ({{template "key_columns.sql"}}) key ON c.relkind IN ('r', 'p')
WHERE n.nspname = $1 AND c.relname = $2
