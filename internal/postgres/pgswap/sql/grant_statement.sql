{{- /* A fragment: the statement that repeats a row of aclexplode on (object, attname), which relowner owns. */ -}}
format('%s GRANT %s %s ON %s TO %s %s %s',
       'SET LOCAL ROLE ' || nullif(grantor, relowner)::regrole || ';',
       privilege_type, '(' || quote_ident(attname) || ')', object,
       coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
       CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END,
       CASE WHEN grantor <> relowner THEN format('; SET LOCAL ROLE %I', current_user) END)
