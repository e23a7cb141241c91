{{- /*
Body of a DO block. Disables the table's UPDATE triggers and rules, and saves the statement that enables them as
they were. The same transaction runs that statement, so no other transaction sees them disabled.
*/ -}}
DECLARE
    disable text;
    enable text;
BEGIN
    SELECT string_agg(format('DISABLE %s %I', kind, name), ', '),
           string_agg(format('ENABLE %s %s %I', CASE firing WHEN 'A' THEN 'ALWAYS' END, kind, name), ', ')
    INTO disable, enable
    FROM (
        SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger
        WHERE tgrelid = {{.ID}} AND NOT tgisinternal AND tgtype & 16 <> 0
        UNION ALL
        SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
        WHERE ev_class = {{.ID}} AND ev_type = '2'
    ) actions (kind, name, firing)
    WHERE firing IN ('O', 'A');
    PERFORM set_config('onesource.enable',
                       coalesce('ALTER TABLE ' || {{.ID}}::regclass || ' ' || enable, 'SELECT'), true);
    EXECUTE coalesce('ALTER TABLE ' || {{.ID}}::regclass || ' ' || disable, 'SELECT');
END
