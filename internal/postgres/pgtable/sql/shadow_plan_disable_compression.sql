{{- /*
Returns the DDL that disables compression in shadow table $2, if the live table $1 has TOAST data.
Compressed values are still copied as they are. The columns $3 get new values, so they keep their compression.
*/ -}}
SELECT format('ALTER TABLE %s %s', $2::oid::regclass,
              string_agg(format('ALTER %I SET STORAGE EXTERNAL', attname), ', ')) AS sql
FROM pg_attribute live
JOIN pg_attribute shadow USING (attname)
JOIN pg_class ON oid = $1::oid
WHERE live.attrelid = $1 AND shadow.attrelid = $2
  AND live.attstorage = 'x' AND live.attgenerated = '' AND NOT live.attisdropped
  AND shadow.attstorage = 'x' AND attname <> ALL ($3::name[]) AND pg_relation_size(reltoastrelid) > 0
HAVING count(*) > 0
