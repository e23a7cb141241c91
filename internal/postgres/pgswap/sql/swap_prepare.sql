{{- /* The fingerprint query only warms this session's catalog caches for the work under the locks. */ -}}
SET LOCAL search_path = pg_catalog, pg_temp;
{{.FingerprintQuery}};
{{.Timeouts}}
