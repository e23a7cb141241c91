{{- /* Returns the format of the history table named $1, or 0 if it does not exist. */ -}}
SELECT CASE
    WHEN to_regclass($1) IS NULL THEN 0
    WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = 'recorded_key') THEN 2
    ELSE 1
END
