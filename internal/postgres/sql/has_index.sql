{{/* Returns a row if an index of table $1 starts with one of the columns in $2. */ -}}
SELECT true
FROM pg_index i JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[0])
WHERE i.indrelid = $1::oid AND i.indisvalid AND a.attname = ANY ($2::name[])
