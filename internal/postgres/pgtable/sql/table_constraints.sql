{{- /*
Lists the enforced check constraints and foreign keys of the tables $1 that use one of the columns $2.
It leaves out a temporal foreign key, and one whose referenced rows the role cannot all read.
to_jsonb reads catalog columns that older servers lack.
*/ -}}
SELECT conname AS name,
       contype = 'f' AS is_foreign_key,
       convalidated AS is_validated,
       pg_get_expr(conbin, conrelid) AS expression,
       nullif(confrelid, 0)::regclass::text AS referenced_table,
       (SELECT json_agg(json_build_object('own', quote_ident(own.attname), 'referenced', quote_ident(other.attname))
                        ORDER BY pair.ordinal)
        FROM unnest(conkey, confkey) WITH ORDINALITY pair (own, other, ordinal)
        JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, pair.own)
        JOIN pg_attribute other ON (other.attrelid, other.attnum) = (confrelid, pair.other)) AS columns
FROM pg_constraint
WHERE conrelid = ANY ($1::oid[]) AND conparentid = 0
  AND to_jsonb(pg_constraint) ->> 'conenforced' IS DISTINCT FROM 'false'
  AND to_jsonb(pg_constraint) ->> 'conperiod' IS DISTINCT FROM 'true'
  AND (contype = 'c'
       OR (contype = 'f' AND has_table_privilege(confrelid, 'SELECT') AND NOT row_security_active(confrelid)))
  AND conkey && ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = conrelid AND attname = ANY ($2::name[]))
ORDER BY conname
