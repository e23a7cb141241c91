{{- /*
Lists the materialized views and routines that swaps have left, each before those that it uses.

  $1  the prefix of a retired original's name
  $2  the prefix of a successor's name
  $3  OID of the shadow table whose successors are listed, or 0 for all
*/ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "ARRAY[nullif($3::oid, 0)]"}},
candidates (classid, objid, name, sql, caller_horizon) AS (
    SELECT 'pg_class'::regclass::oid, oid, relname, 'DROP MATERIALIZED VIEW IF EXISTS ' || oid::regclass, NULL
    FROM pg_class
    WHERE relname >= 'onesource_' AND relname < 'onesource`' AND relkind = 'm'
    UNION ALL
    SELECT 'pg_proc'::regclass::oid, oid, proname, 'DROP ROUTINE IF EXISTS ' || oid::regprocedure,
           CASE WHEN starts_with(proname, $1) THEN xmin::text END
    FROM pg_proc
    WHERE proname >= 'onesource_' AND proname < 'onesource`'
)
SELECT sql, caller_horizon
FROM candidates
WHERE starts_with(name, $1) OR (starts_with(name, $2) AND ($3 = 0 OR (classid, objid) IN (TABLE replaced)))
ORDER BY split_part(name, '_', 4)::int DESC
