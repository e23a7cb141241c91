{{- /*
A FROM item: the rows of about PageCount pages from all over the table. REPEATABLE gives each statement the same ones.
The limit is for a table whose size the catalog does not know yet.
*/ -}}
(SELECT *, xmin
 FROM {{.Table.SQL}} TABLESAMPLE SYSTEM ((
     SELECT least(100, 100.0 * {{.PageCount}} / greatest(sum(relpages), 1))
     FROM pg_catalog.pg_class
     WHERE oid = {{.Table.ID}} OR oid IN (SELECT relid FROM pg_catalog.pg_partition_tree({{.Table.ID}}))
 )) REPEATABLE (0)
 LIMIT 200 * {{.PageCount}}) sampled
