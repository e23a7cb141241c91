{{/* Lists the tables that share rows with table $2 of schema $1: itself, its ancestors and its descendants. */ -}}
WITH RECURSIVE start AS (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = $1 AND relname = $2
),
ancestors AS (
    SELECT oid FROM start UNION SELECT inhparent FROM ancestors JOIN pg_inherits ON inhrelid = oid
),
descendants AS (
    SELECT oid FROM start UNION SELECT inhrelid FROM descendants JOIN pg_inherits ON inhparent = oid
)
SELECT nspname AS schema, relname AS name
FROM (TABLE ancestors UNION TABLE descendants) related
JOIN pg_class c ON c.oid = related.oid
JOIN pg_namespace n ON n.oid = c.relnamespace
