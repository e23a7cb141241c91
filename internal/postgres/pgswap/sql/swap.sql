{{- /*
The body of the DO block that swaps the tables. As one statement, it is bounded by statement_timeout and needs no
round trip while it holds the locks. Views are locked before tables, as a query locks them.
*/ -}}
DECLARE
    stale_reason text;
BEGIN
{{- if .Views}}
    -- Lock the views. LOCK would also lock every table under a view, so each gets its present owner or schema.
{{- range .Views}}
    EXECUTE {{quoteDollar .}};
{{- end}}
{{end}}
    -- Lock the live tables, the tables that are linked to them, and the shadow tables.
{{- range .Tables}}
    EXECUTE {{quoteDollar (print "LOCK " . " IN ACCESS EXCLUSIVE MODE")}};
{{- end}}

    -- Abort if a sync trigger failed, or if the catalog has changed since this script was generated.
    stale_reason := (
{{- range .StatusTables}}
        SELECT 'the sync trigger could not copy a write: ' || message FROM {{.}} WHERE is_error
        UNION ALL
{{- end}}
        SELECT 'concurrent DDL changed a table or a dependent object'
        WHERE ({{.FingerprintQuery}}) <> {{.Fingerprint}}
        LIMIT 1);
    IF stale_reason IS NOT NULL THEN
        RAISE '%', stale_reason USING ERRCODE = '{{.StaleSQLState}}';
    END IF;
{{- template "sections.sql" .Sections}}
END
