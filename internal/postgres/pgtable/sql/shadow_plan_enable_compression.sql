{{- /* Returns the DDL that enables compression in shadow table $2 for each column that has it in table $1. */ -}}
SELECT format('ALTER TABLE %s %s', $2::oid::regclass,
              string_agg(format('ALTER %I SET STORAGE EXTENDED', attname), ', ')) AS sql
FROM pg_attribute live
JOIN pg_attribute shadow USING (attname)
WHERE live.attrelid = $1::oid AND shadow.attrelid = $2
  AND live.attstorage = 'x' AND live.attgenerated = '' AND NOT live.attisdropped
  AND shadow.attstorage = 'e'
HAVING count(*) > 0
