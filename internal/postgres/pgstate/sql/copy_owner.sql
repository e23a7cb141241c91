{{/* The body of a DO block. */ -}}
BEGIN
    EXECUTE format('ALTER TABLE {{.Table}} OWNER TO %s',
                   (SELECT relowner::regrole FROM pg_class WHERE oid = '{{.EpochSequence}}'::regclass));
END
