{{- /* The body of a DO block. Every REFRESH, concurrent or not, writes the view's row in pg_class. */ -}}
BEGIN
    IF {{.IsIndirect}} OR (SELECT xmin::text FROM pg_class WHERE oid = {{.OID}}) <> '{{.Version}}' THEN
        CREATE OR REPLACE VIEW {{.Marker}} AS SELECT;
    END IF;
END
