{{/* Lists the owners of the database and of the tables in $1. */ -}}
WITH tables AS (SELECT * FROM pg_class WHERE oid = ANY ($1::oid[]))
SELECT r.oid::bigint AS id,
       quote_ident(rolname) AS role,
       ARRAY(SELECT oid::bigint FROM tables WHERE relowner = r.oid) AS tables,
       NOT EXISTS (
           SELECT FROM tables t
           WHERE NOT has_table_privilege(r.oid, t.oid, 'SELECT')
              OR (relrowsecurity AND NOT rolbypassrls AND NOT pg_has_role(r.oid, relowner, 'USAGE'))
       ) AS reads_all
FROM pg_roles r
WHERE NOT rolsuper
  AND rolname <> current_user
  AND r.oid IN (SELECT relowner FROM tables UNION SELECT datdba FROM pg_database WHERE datname = current_database())
ORDER BY rolname
