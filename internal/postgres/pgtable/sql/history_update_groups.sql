{{- /* Moves or supersedes records after row events. Saving each event's order makes a replay idempotent. */ -}}
UPDATE {{.HistoryTable}}
SET row_key = new_key,
    recorded_key = nullif(coalesce(recorded_key, row_key), new_key),
    moved_at = timestamptz 'epoch' + since * interval '1 microsecond',
    moved_ordinal = ordinal,
    superseded_at = timestamptz 'epoch' + nullif(superseded, 0) * interval '1 microsecond'
FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[])
     AS modified (stored_key, stored_at, new_key, since, ordinal, superseded)
WHERE {{indexedKey "row_key"}} = {{indexedKey "stored_key"}} AND row_key = stored_key
  AND table_name = {{literal .TableName}} AND superseded_at IS NULL AND changed_at = stored_at
