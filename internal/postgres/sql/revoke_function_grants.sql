{{/* The body of a DO block. It revokes the default grant to PUBLIC, and those of ALTER DEFAULT PRIVILEGES. */ -}}
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault('f', proowner))) a
        WHERE p.oid = {{.SignatureLiteral}}::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE {{.RevokeLiteral}} || grantee;
    END LOOP;
END
