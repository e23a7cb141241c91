{{- /*
Common table expressions that record and count the rows of another one, replaced, which has history_columns.sql.
*/ -}}
recorded AS (
    INSERT INTO {{.HistoryTable}} (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), {{literal .TableName}}, row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO {{.CountsTable}}
    SELECT {{literal .PipelineID}}, date_part('epoch', clock_timestamp()) * 1000000, pg_backend_pid(),
           column_name, reason, {{if .IsOneRow}}1{{else}}count(*){{end}}
    FROM recorded
    {{- if not .IsOneRow}}
    GROUP BY column_name, reason
    {{- end}}
)
{{- /* no final newline */ -}}
