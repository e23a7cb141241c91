{{- /*
The body of a DO block. The trigger names no column, so it blocks none of the application's DDL. It skips onesource's
own corrections. The table's owner needs EXECUTE to add a partition.
*/ -}}
BEGIN
    EXECUTE format('GRANT EXECUTE ON FUNCTION {{.Function}} TO %s',
                   (SELECT relowner::regrole FROM pg_class WHERE oid = {{.Table.ID}}));
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = {{.Table.ID}} AND tgfoid = '{{.Function}}'::regproc) THEN
        RETURN;
    END IF;
    CREATE TRIGGER {{.Trigger}} BEFORE INSERT OR UPDATE ON {{.Table.SQL}}
        FOR EACH ROW WHEN (pg_catalog.current_setting('onesource.correcting', true) IS DISTINCT FROM 'on')
        EXECUTE FUNCTION {{.Function}}();
END
