{{- /* Reports that the collation $1, of column $3 of the master table $2, is nondeterministic. */ -}}
SELECT format('table %s: a nested master cannot be matched on column %s, whose collation %s is nondeterministic',
              $2::text, $3::text, collname) AS message,
       'Match on a column of type citext, or one with a deterministic collation.' AS hint
FROM pg_collation
WHERE NOT collisdeterministic AND format('%s.%I', collnamespace::regnamespace, collname) = $1
