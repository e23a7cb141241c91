{{/*
Counts the relations that this transaction has locked, and that were created, rewritten or renamed after its snapshot.
pg_class is read in that snapshot, whereas the functions see the current catalog.
*/ -}}
SELECT count(*)
FROM pg_catalog.pg_locks l
LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
WHERE l.pid = pg_catalog.pg_backend_pid() AND l.locktype = 'relation'
  AND (c.oid IS NULL
       OR (c.relfilenode <> 0 AND c.relfilenode <> pg_catalog.pg_relation_filenode(c.oid))
       OR quote_ident(c.relname) <> (pg_catalog.pg_identify_object(c.tableoid, c.oid, 0)).name)
