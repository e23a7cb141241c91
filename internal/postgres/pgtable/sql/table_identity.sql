{{- /* Lists the name, number, type and enum labels of each column of table $1. */ -}}
SELECT attname AS name, attnum AS number, atttypid::bigint AS type_id, atttypmod AS modifier,
       (SELECT json_agg(json_build_object('id', oid::bigint, 'text', enumlabel) ORDER BY oid)
        FROM pg_enum
        WHERE enumtypid = ANY (ARRAY({{userTypes "(attrelid, attnum) = (a.attrelid, a.attnum)"}}))) AS labels
FROM pg_attribute a
WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped
ORDER BY attnum
