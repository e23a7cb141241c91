{{/* Sets idle_session_timeout to $1 milliseconds, on a server that has it. */ -}}
SELECT pg_catalog.set_config('idle_session_timeout', $1, false)
WHERE pg_catalog.current_setting('idle_session_timeout', true) IS NOT NULL
