{{- /* A fragment: the ALTER COLUMN clauses that give pg_attribute row s the settings of row f. */ -}}
LATERAL (VALUES
    (f.attstattarget IS DISTINCT FROM s.attstattarget,
     'SET STATISTICS ' || coalesce(f.attstattarget, -1)),
    (f.attstorage <> s.attstorage,
     'SET STORAGE ' || CASE f.attstorage
                           WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED'
                       END),
    (to_jsonb(f) -> 'attcompression' <> to_jsonb(s) -> 'attcompression',
     'SET COMPRESSION ' || CASE to_jsonb(f) ->> 'attcompression'
                               WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' ELSE 'default'
                           END),
    (f.attoptions IS NULL AND s.attoptions IS NOT NULL,
     'RESET (n_distinct, n_distinct_inherited)'),
    (f.attoptions IS NOT NULL,
     'SET (' || array_to_string(f.attoptions, ', ') || ')')
) settings (differs, setting)
