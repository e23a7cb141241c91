{{/*
Returns the schema fingerprint of each table in $1, in that order. $2 is the publication.
Fingerprints are stored: any change to the hashed text makes every job resync all its targets after an upgrade.
*/ -}}
WITH leaves AS ({{template "leaf_tables.sql"}})
SELECT md5(concat_ws('/',
           c.oid, c.relnamespace, c.relname,
           p.oid, p.xmin,
{{- if .HasSchemaPublications}}
           ARRAY(SELECT n.oid FROM pg_publication_namespace n WHERE n.pnpubid = p.oid ORDER BY 1),
{{- end}}
           key.names,
           ARRAY(SELECT (attname, attnum, atttypid, atttypmod, xmin)::text
                 FROM pg_attribute
                 WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                 ORDER BY attnum),
           ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = c.oid AND indisvalid ORDER BY 1),
           ARRAY(SELECT (oid, convalidated)::text
                 FROM pg_constraint
                 WHERE conrelid = c.oid AND contype IN ('c', 'n')
                 ORDER BY 1),
           ARRAY(SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' ORDER BY 1),
           ARRAY(SELECT concat_ws(',', t.oid, typnamespace, typname,
                            ARRAY(SELECT (e.oid, enumlabel)::text FROM pg_enum e WHERE enumtypid = t.oid ORDER BY 1),
                            ARRAY(SELECT (attname, atttypid)::text
                                  FROM pg_attribute
                                  WHERE attrelid = typrelid AND attnum > 0
                                  ORDER BY attnum))
                 FROM pg_type t
                 WHERE t.oid = ANY (ARRAY({{userTypes "attrelid = c.oid"}}))
                 ORDER BY t.oid),
           ARRAY(SELECT (l.oid, l.relfilenode, l.relreplident, r.oid, i.xmin)::text
                 FROM leaves
                 JOIN pg_class l ON l.oid = leaf
                 LEFT JOIN pg_inherits i ON i.inhrelid = leaf
                 LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid IN (leaf, root)
                 WHERE root = c.oid
                 ORDER BY 1)
       )) AS fingerprint
FROM unnest($1::oid[]) WITH ORDINALITY AS watched (oid, ordinal)
LEFT JOIN pg_class c ON c.oid = watched.oid
LEFT JOIN pg_publication p ON p.pubname = $2
LEFT JOIN LATERAL ({{keyColumns}}) key ON true
ORDER BY watched.ordinal
