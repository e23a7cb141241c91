{{/* Generates the statements that revoke SELECT on the relations named in $2 from role $1. */ -}}
SELECT format('REVOKE SELECT ON %s FROM %s', c.oid::regclass, $1::oid::regrole) AS sql
FROM unnest($2::text[]) name JOIN pg_class c ON c.oid = to_regclass(name), aclexplode(relacl)
WHERE grantee = $1::oid AND grantee <> relowner AND privilege_type = 'SELECT'
