{{- /*
Expression: why a value is replaced, from the work that history_backlog.sql finds in the table's queue.
It is a master's change if the mirror's row has changed since the oldest such change that is not applied to all its
rows. So an application write to another column, which is corrected before that work, is not blamed.
*/ -}}
{{- if .MasterChangeTime -}}
CASE WHEN {{.MasterChangeTime}} >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), {{.DefaultReason}}) END
{{- else -}}
{{.DefaultReason}}
{{- end -}}
