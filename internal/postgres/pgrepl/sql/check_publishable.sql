WITH leaves AS ({{template "leaf_tables.sql"}}),
keyed AS (
    SELECT c.oid, c.relname, c.relreplident,
           format('ALTER TABLE %s REPLICA IDENTITY %s;', c.oid::regclass,
                  CASE WHEN i.indisprimary THEN 'DEFAULT' ELSE format('USING INDEX %I', x.relname) END) AS fix
    FROM leaves JOIN pg_class c ON c.oid = leaf,
         LATERAL ({{keyColumns}}) key
         JOIN pg_index i USING (indexrelid)
         JOIN pg_class x ON x.oid = indexrelid
)
SELECT format('table %s has no replica identity, so publishing it would make its updates and deletes fail',
              relname) AS message,
       'Make its key the replica identity.' AS hint,
       fix AS sql
FROM keyed c
WHERE {{template "lacks_replica_identity.sql"}}

UNION
SELECT format('table %s has no key and no replica identity, so publishing it would make its updates and deletes fail',
              relname),
       'Add a primary key.' || {{template "poll_hint.sql"}},
       NULL
FROM leaves JOIN pg_class c ON c.oid = leaf
WHERE relkind = 'r' AND leaf NOT IN (SELECT oid FROM keyed) AND {{template "lacks_replica_identity.sql"}}

UNION
SELECT format('table %s has REPLICA IDENTITY FULL and the virtual generated column %s, '
              'so publishing it would make its updates and deletes fail', relname, attname),
       'Make its key the replica identity.',
       fix
FROM keyed c, LATERAL ({{template "generated_identity_columns.sql"}}) generated
WHERE is_virtual

UNION
SELECT format('table %s is unlogged or foreign, so its changes are not in the WAL', relname),
       'Make it an ordinary table.' || {{template "poll_hint.sql"}},
       CASE WHEN relkind = 'r' THEN format('ALTER TABLE %s SET LOGGED;', oid::regclass) END
FROM leaves JOIN pg_class ON oid = leaf
WHERE relpersistence <> 'p' OR relkind <> 'r'

UNION
SELECT format('table %s has inheriting children, across which its key is not unique', relname),
       'Use declarative partitions.',
       NULL
FROM leaves JOIN pg_class ON oid = root
WHERE relkind = 'r' AND leaf <> root
