{{/*
Generates the statements after which publication $2, with the options $3, has the tables in $1 with no row filter or
column list. If $4 is true, they also remove every other table.
*/ -}}
WITH required AS ({{template "leaf_tables.sql"}}),
members AS (
    SELECT prrelid, coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NULL AS is_unfiltered
    FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
    WHERE pubname = $2::text
)
SELECT 1 AS step, format('CREATE PUBLICATION %I WITH (%s)', $2, $3::text) AS sql
WHERE NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $2)

UNION
SELECT 2, format('ALTER PUBLICATION %I SET (%s)', $2, $3)
FROM pg_publication
WHERE pubname = $2 AND NOT (pubinsert AND pubupdate AND pubdelete AND pubtruncate)

UNION
SELECT 3, format('ALTER PUBLICATION %I DROP TABLE ONLY %s', $2, prrelid::regclass)
FROM members
WHERE NOT is_unfiltered OR ($4 AND prrelid NOT IN (SELECT leaf FROM required))

UNION
SELECT 4, format('ALTER PUBLICATION %I ADD TABLE ONLY %s', $2, leaf::regclass)
FROM required
WHERE leaf NOT IN (SELECT prrelid FROM members WHERE is_unfiltered)

ORDER BY step, sql
