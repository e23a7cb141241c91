{{- /* The relations that a swap of table $1 locks, except those in the state schema $2. */ -}}
SELECT oid::bigint AS id,
       oid::regclass::text AS name,
       CASE relkind WHEN 'v' THEN relowner::regrole::text END AS view_owner,
       CASE relkind WHEN 'm' THEN relnamespace::regnamespace::text END AS materialized_view_schema
FROM pg_class
WHERE oid IN ({{template "linked_relations.sql"}})
  AND relnamespace <> $2::regnamespace
