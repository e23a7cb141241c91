{{- /* Replaces the rows that writers have appended to the counts by one for each column and reason. */ -}}
WITH appended AS (
    DELETE FROM {{.CountsTable}}
    WHERE pipeline IN (SELECT pipeline FROM {{.CountsTable}} WHERE session_id <> 0)
    RETURNING *
)
INSERT INTO {{.CountsTable}}
SELECT pipeline, max(last_time), 0, column_name, reason, sum(value_count)
FROM appended
GROUP BY pipeline, column_name, reason
