{{/* Selects the argument of trigger $1 on table $2.$3, without its terminating zero byte. */ -}}
SELECT convert_from(substr(tgargs, 1, length(tgargs) - 1), getdatabaseencoding())
FROM pg_trigger
JOIN pg_class c ON c.oid = tgrelid
JOIN pg_namespace n ON n.oid = relnamespace
WHERE tgname = $1 AND nspname = $2 AND relname = $3
