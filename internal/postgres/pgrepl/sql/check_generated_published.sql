{{/* Checks that publication $2 publishes the stored generated columns in the replica identities of $1. */ -}}
SELECT format('publication %s omits the generated column %s in the replica identity of %s, '
              'so the table''s updates and deletes fail under it', pubname, attname, relname) AS message,
       'Have its owner publish generated columns.' AS hint,
       format('ALTER PUBLICATION %I SET (publish_generated_columns = stored);', pubname) AS sql
FROM pg_publication p,
     ({{template "leaf_tables.sql"}}) leaves JOIN pg_class c ON c.oid = leaf,
     LATERAL ({{template "generated_identity_columns.sql"}}) generated
WHERE pubname = $2 AND to_jsonb(p) ->> 'pubgencols' = 'n' AND NOT is_virtual
