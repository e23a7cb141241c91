{{- /* Reports that the shadow table with OID $1, of the table named $4, exists under a name other than $2.$3. */ -}}
SELECT format('the shadow table of %s is named %s, and must be %I.%I', $4::text, oid::regclass, $2::text, $3::text)
           AS message,
       'Give it that name.' AS hint,
       concat_ws(' ',
           CASE WHEN relname <> $3 THEN format('ALTER TABLE %s RENAME TO %I;', oid::regclass, $3) END,
           CASE WHEN relnamespace <> to_regnamespace(quote_ident($2))
                THEN format('ALTER TABLE %s.%I SET SCHEMA %I;', relnamespace::regnamespace, $3, $2) END) AS sql
FROM pg_class
WHERE oid = $1::oid AND relkind = 'r'
