{{- /* The column list of replaced, which history_insert.sql reads. */ -}}
(changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at)
{{- /* no final newline */ -}}
