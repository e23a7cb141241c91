{{/* Omits each session's query, which may contain a secret. */ -}}
SELECT string_agg(
           format('pid %s (%s)', pid, concat_ws(', ',
               usename,
               nullif(application_name, ''),
               nullif(backend_type, 'client backend'),
               state,
               'open for ' || date_trunc('second', now() - xact_start))),
           '; ' ORDER BY xact_start)
FROM pg_stat_activity
WHERE pid <> pg_backend_pid()
  AND {{.Condition}}
