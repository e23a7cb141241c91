{{- /* The head of one target's queue at one priority. Parameters: target, bulk, maximum number of keys. */ -}}
SELECT target, id, bulk, watermark, commit_time, reason, input, transaction_id, row_keys
FROM (
    SELECT head.*, sum(key_count) OVER (ORDER BY id) - key_count AS keys_ahead
    FROM (SELECT * FROM @queued_keys WHERE target = ? AND bulk = ? ORDER BY id LIMIT 400) head
) counted
WHERE keys_ahead < ?
