{{- /*
Warns of each BEFORE UPDATE row trigger of table $1 that adds to a column's former value, or sets a column that is named
like a version.
*/ -}}
SELECT format('table %s: trigger %s changes a version on each UPDATE, so a correction that follows the application''s '
              'write can fail its optimistic lock', relname, tgname) AS message,
       'Add on_write: correct to the table, which corrects the row inside that write.' AS hint,
       true AS is_warning
FROM pg_trigger
JOIN pg_class c ON c.oid = tgrelid
JOIN pg_proc p ON p.oid = tgfoid
WHERE tgrelid = $1::oid AND tgenabled <> 'D' AND tgtype & 19 = 19 AND pronamespace::regnamespace::text <> 'onesource'
  AND (prosrc ~* '\mnew\."?(\w+)"?\s*:?=[^;]*\m(old|new)\."?\1\M[^;]*\+'
       OR prosrc ~* '\mnew\."?\w*(version|revision)\w*"?\s*:?=')
