{{- /* The common table expression that history_reason.sql reads. It runs only if a value is replaced. */ -}}
backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM {{.QueueTable}}
    WHERE target = {{literal .PipelineID}}
)
{{- /* no final newline */ -}}
