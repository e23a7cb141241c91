{{/* Checks that publication $2, which the job file names, publishes every change to the tables in $1. */ -}}
WITH leaves AS ({{template "leaf_tables.sql"}}),
published AS (
    SELECT format('%I.%I', schemaname, tablename) AS name, to_jsonb(t) ->> 'rowfilter' AS row_filter
    FROM pg_publication_tables t
    WHERE pubname = $2::text
)
SELECT format('publication %s does not exist', $2) AS message,
       'Have the tables'' owner create it.' AS hint,
       format('CREATE PUBLICATION %I FOR TABLE %s%s;',
              $2,
              (SELECT string_agg(DISTINCT leaf::regclass::text, ', ') FROM leaves),
              CASE WHEN current_setting('server_version_num')::int >= 180000
                   THEN ' WITH (publish_generated_columns = stored)'
              END) AS sql
WHERE NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $2)

UNION
SELECT format('publication %s does not publish all of INSERT, UPDATE, DELETE and TRUNCATE', $2),
       'Have its owner publish them all.',
       format('ALTER PUBLICATION %I SET (publish = ''insert, update, delete, truncate'');', $2)
FROM pg_publication
WHERE pubname = $2 AND NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate)

UNION
SELECT format('publication %s has publish_via_partition_root, which hides the TRUNCATE of a partition', $2),
       'Have its owner turn that off.',
       format('ALTER PUBLICATION %I SET (publish_via_partition_root = false);', $2)
FROM pg_publication p, leaves
WHERE pubname = $2 AND leaf <> root AND to_jsonb(p) ->> 'pubviaroot' = 'true'

UNION
SELECT format('publication %s does not publish every row of %s', $2, leaf::regclass),
       'Have its owner add the table, with no row filter.',
       format('ALTER PUBLICATION %I ADD TABLE %s;', $2, leaf::regclass)
FROM leaves, pg_publication
WHERE pubname = $2
  AND NOT EXISTS (
      SELECT FROM published WHERE name IN (leaf::regclass::text, root::regclass::text) AND row_filter IS NULL)
