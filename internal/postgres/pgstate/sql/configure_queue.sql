{{/* Queued keys are short-lived, so compressing them would cost more than it saves. */ -}}
ALTER TABLE {{.Table}}
    ALTER row_keys SET STORAGE EXTERNAL,
    SET (vacuum_truncate = off, toast.vacuum_truncate = off)
