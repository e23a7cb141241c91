{{/* The body of a DO block. It lists the publication's pg_publication_rel OIDs in its comment. */ -}}
BEGIN
    EXECUTE (
        SELECT format('COMMENT ON PUBLICATION %I IS %L', pubname, 'onesource ' || string_agg(r.oid::text, ' '))
        FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid
        WHERE pubname = {{.PublicationLiteral}}
        GROUP BY pubname);
END
