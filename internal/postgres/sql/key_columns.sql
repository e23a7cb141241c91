{{/* Chooses the key of table c: its replica identity, its primary key, or a unique index on NOT NULL columns. */ -}}
SELECT ARRAY(
           SELECT a.attname
           FROM unnest(i.indkey[:i.indnkeyatts - 1]) WITH ORDINALITY k (attnum, ordinal)
           JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, k.attnum)
           ORDER BY k.ordinal
       ) AS names,
       i.indexrelid
FROM pg_index i
WHERE i.indrelid = c.oid
  AND i.indisunique AND i.indimmediate AND i.indisvalid
  AND i.indpred IS NULL AND i.indexprs IS NULL
  AND NOT EXISTS (
      SELECT FROM pg_attribute a
      WHERE a.attrelid = c.oid
        AND a.attnum = ANY (i.indkey[:i.indnkeyatts - 1])
        AND NOT {{template "is_not_null.sql"}})
ORDER BY i.indisreplident DESC, i.indisprimary DESC, i.indnkeyatts, 1
LIMIT 1
