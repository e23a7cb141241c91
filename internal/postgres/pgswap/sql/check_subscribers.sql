{{- /*
Lists the reasons why a logical subscriber of the table could not converge after a swap.
Each is only a warning while no subscriber has a replication slot.

  $1  OID of the live table
  $2  the prefix of the job's own publications and slots
  $3  whether the cutover mode is redirect
  $4  the owned columns
*/ -}}
WITH published AS (
    SELECT pubname, relname, relreplident, slot_names, to_jsonb(r) ->> 'prqual' AS row_filter
    FROM pg_publication p
    JOIN pg_publication_rel r ON prpubid = p.oid
    JOIN pg_class c ON c.oid = prrelid,
         ({{subscribers "$2"}}) slots (slot_names)
    WHERE prrelid = $1::oid AND NOT starts_with(pubname, $2)
)
SELECT format('table %s is in publication %s, and cutover mode redirect would publish it under another name, '
              'which %s lacks',
              relname, pubname, coalesce('the subscriber behind slot ' || slot_names, 'a subscriber')) AS message,
       'Use cutover: swap or in_place.' AS hint,
       slot_names IS NULL AS is_warning
FROM published
WHERE $3::boolean
UNION ALL
SELECT format('publication %s filters the rows of %s by the owned column %s, '
              'so a swap could not tell subscribers which rows leave it',
              pubname, relname, attname),
       'Use cutover: in_place.',
       slot_names IS NULL
FROM published, pg_attribute
WHERE attrelid = $1 AND attname = ANY ($4::name[]) AND row_filter ~ (':varattno ' || attnum || ' ')
UNION ALL
SELECT format('table %s has REPLICA IDENTITY FULL, so a subscriber of publication %s that has no key '
              'would no longer find the rows that a swap changes',
              relname, pubname),
       'Make the table''s key its replica identity, or use cutover: in_place.',
       slot_names IS NULL
FROM published
WHERE relreplident = 'f'
