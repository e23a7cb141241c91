{{- /*
Lists the FOR TABLES IN SCHEMA publications that would include the shadow table. Needs PostgreSQL 15.

  $1  OID of the live table
  $2  name of the shadow table
  $3  the prefix of the job's own slots
*/ -}}
SELECT format('publication %s includes every table of schema %s, so it would send %s to %s',
              pubname, pnnspid::regnamespace, $2::text,
              coalesce('the subscriber behind slot ' || slot_names || ', which lacks it and would stop',
                       'any future subscriber')) AS message,
       'Make the publication list its tables, or use cutover: in_place.' AS hint,
       slot_names IS NULL AS is_warning
FROM pg_publication p
JOIN pg_publication_namespace ON pnpubid = p.oid
JOIN pg_class c ON relnamespace = pnnspid,
     ({{subscribers "$3"}}) slots (slot_names)
WHERE c.oid = $1::oid
