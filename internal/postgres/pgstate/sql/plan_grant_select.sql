{{/* Generates the grants that role $1 lacks to read the relations named in $2, and to use schema $3. */ -}}
SELECT format('GRANT USAGE ON SCHEMA %I TO %s', $3::text, $1::oid::regrole) AS sql
WHERE NOT has_schema_privilege($1::oid, $3, 'USAGE')

UNION ALL
SELECT format('GRANT SELECT ON %s TO %s', c.oid::regclass, $1::oid::regrole)
FROM unnest($2::text[]) name JOIN pg_class c ON c.oid = to_regclass(name)
WHERE relowner <> $1::oid
  AND pg_has_role(relowner, 'USAGE')
  AND NOT EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee = $1::oid AND privilege_type = 'SELECT')
