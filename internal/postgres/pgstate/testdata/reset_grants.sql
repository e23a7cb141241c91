DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''public."it''''s"'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.job_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END'
