{{- /* The body of a DO block. ENABLE ALWAYS also fires the triggers under session_replication_role = replica. */ -}}
BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = {{.LiveTableOID}} AND tgfoid = '{{.Function}}'::regproc) THEN
        RETURN;
    END IF;
    CREATE TRIGGER {{.Trigger}} AFTER INSERT OR UPDATE OR DELETE ON {{.LiveTable}}
        FOR EACH ROW EXECUTE FUNCTION {{.Function}}();
    CREATE TRIGGER {{.Trigger}}_truncate AFTER TRUNCATE ON {{.LiveTable}}
        EXECUTE FUNCTION {{.Function}}();
    ALTER TABLE {{.LiveTable}}
        ENABLE ALWAYS TRIGGER {{.Trigger}},
        ENABLE ALWAYS TRIGGER {{.Trigger}}_truncate;
END
