{{/* Generates the statements after which publication $1 makes no UPDATE or DELETE fail. */ -}}
SELECT format('ALTER PUBLICATION %I SET (publish_generated_columns = stored)', pubname) AS sql
FROM pg_publication p
WHERE pubname = $1 AND to_jsonb(p) ->> 'pubgencols' = 'n'

UNION ALL
SELECT format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, c.oid::regclass)
FROM pg_publication p
JOIN pg_publication_rel ON prpubid = p.oid
JOIN pg_class c ON c.oid = prrelid
WHERE pubname = $1
  AND ({{template "lacks_replica_identity.sql"}}
       OR EXISTS (SELECT FROM ({{template "generated_identity_columns.sql"}}) generated WHERE is_virtual))
