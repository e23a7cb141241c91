{{- /*
Lists the valid indexes of table $1. The column twin is the name of the same index on the shadow table.
It has at most 63 bytes, and ends in a hash of the definition, so an index that is redefined is built again.
*/ -}}
SELECT *,
       (SELECT max(left(name, n)) FROM generate_series(1, 54) n WHERE octet_length(left(name, n)) <= 54)
       || '_os' || left(md5(name || body || coalesce(constraint_sql, '')), 6) AS twin
FROM (
    SELECT i.*, c.relname::text AS name, c.relnamespace::regnamespace AS schema,
           k.oid AS constraint_id, k.contype, k.condeferrable, k.condeferred,
           pg_get_constraintdef(k.oid) AS constraint_sql,
           (SELECT spcname FROM pg_tablespace WHERE oid = c.reltablespace) AS tablespace,
           substr(pg_get_indexdef(c.oid),
                  length(format('CREATE %sINDEX %I ON %s ',
                                CASE WHEN indisunique THEN 'UNIQUE ' END, c.relname, indrelid::regclass)) + 1) AS body
    FROM pg_index i
    JOIN pg_class c ON c.oid = indexrelid
    LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.conrelid = indrelid AND k.contype IN ('p', 'u', 'x')
    WHERE indrelid = $1::oid AND indisvalid
) described
