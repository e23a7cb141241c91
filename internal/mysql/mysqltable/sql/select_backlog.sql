SELECT min(CASE WHEN reason = 'master_change' THEN commit_time END),
       max(CASE WHEN reason IN ('cutover', 'job_edit') THEN reason END)
FROM {{.Queue}}
WHERE target = ?
