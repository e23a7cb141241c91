{{/* The body of a DO block. The lock serializes the jobs that create the schema at the same time. */ -}}
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('{{.Schema}}'), 0);
    IF to_regnamespace('{{.Schema}}') IS NULL THEN
        CREATE SCHEMA {{.Schema}};
    END IF;
    IF to_regclass('{{.Sequence}}') IS NULL THEN
        CREATE SEQUENCE {{.Sequence}};
        {{.ResetGrants}};
    END IF;
END
