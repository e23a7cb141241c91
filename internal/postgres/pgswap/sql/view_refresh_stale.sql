{{- /* The body of a DO block. Dropping the marker first makes a concurrent run wait, and then find no marker. */ -}}
BEGIN
    IF to_regclass('{{.Marker}}') IS NOT NULL THEN
        DROP VIEW {{.Marker}};
        IF (SELECT relispopulated FROM pg_catalog.pg_class WHERE oid = to_regclass({{.ViewLiteral}})) THEN
            EXECUTE {{quoteDollar .Refresh}};
        END IF;
    END IF;
END
