{{- /* Changes with any catalog row that a swap script is generated from. VACUUM and ANALYZE do not change it. */ -}}
SELECT md5(string_agg(version, ',' ORDER BY version))
FROM (SELECT xmin::text FROM pg_catalog.pg_class WHERE oid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attribute WHERE attrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attrdef WHERE adrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_constraint WHERE conrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_index WHERE indrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_trigger WHERE tgrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_rewrite WHERE ev_class = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_policy WHERE polrelid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_description WHERE objoid = ANY ({{.OIDs}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_depend
                WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ({{.OIDs}})
      UNION ALL SELECT d.xmin::text FROM pg_catalog.pg_type t, pg_catalog.pg_depend d
                WHERE t.oid = ANY (ARRAY(SELECT reltype FROM pg_catalog.pg_class WHERE oid = ANY ({{.AllOIDs}})))
                  AND refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, typarray)
{{- with .ReplacedOIDs}}
      -- REFRESH rewrites a materialized view's rows in pg_class, and the dependency of its TOAST table.
      UNION ALL SELECT (oid, relname, relnamespace, relowner, relacl, reloptions, reltablespace, relispopulated)::text
                FROM pg_catalog.pg_class WHERE oid = ANY ({{.}})
      UNION ALL SELECT (indexrelid, indisclustered)::text FROM pg_catalog.pg_index WHERE indexrelid = ANY ({{.}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attribute WHERE attrelid = ANY ({{.}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_proc WHERE oid = ANY ({{.}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_description WHERE objoid = ANY ({{.}})
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_depend
                WHERE refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass) AND refobjid = ANY ({{.}})
                  AND deptype <> 'i'
{{- end}}
     ) catalog (version)
