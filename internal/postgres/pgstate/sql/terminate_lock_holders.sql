SELECT application_name, pg_terminate_backend(pid)
FROM pg_stat_activity
WHERE pid <> pg_backend_pid()
{{- with .MinIdleSeconds}}
  AND state = 'idle' AND state_change < now() - interval '{{.}} seconds'
{{- end}}
  AND pid IN ({{template "lock_holders.sql" .}})
