{{- /* Moves or supersedes a record after row events. Saving the event's order makes a replay idempotent. */ -}}
UPDATE {{.History}}
SET recorded_key = nullif(coalesce(recorded_key, row_key), {{.Key}}),
    row_key = {{.Key}},
    key_time = {{.Since.CommitTime}},
    key_ordinal = {{.Since.Ordinal}},
    superseded_at = {{.SupersededAt}}
WHERE id = {{.ID}}
