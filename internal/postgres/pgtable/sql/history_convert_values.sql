{{- /*
Stores one column's recorded values in its current type, beside old_value and new_value, which stay as they are.
An original that does not fit gets a conversion_error. The mark of history_check_values.sql is never cleared.
*/ -}}
WITH converted AS MATERIALIZED (
    SELECT ctid AS record,
           {{.Converter}}(coalesce(converted_old, old_value)) AS old_text,
           {{.Converter}}(coalesce(converted_new, new_value)) AS new_text
    FROM {{.HistoryTable}}
    WHERE table_name = {{literal .TableName}} AND column_name = {{literal .Column.Name}}
    {{- if .OnlyFailed}}
      AND conversion_error IS NOT NULL
    {{- end}}
)
UPDATE {{.HistoryTable}}
SET converted_old = coalesce(old_text, converted_old),
    converted_new = coalesce(new_text, converted_new),
    conversion_error = CASE
        WHEN strpos(conversion_error, {{literal .RetypedByExpression}}) > 0 THEN conversion_error
        WHEN old_text IS NULL AND old_value IS NOT NULL
        THEN format('column %s: the original value %L does not fit %s',
                    column_name, left(old_value, 100), {{literal .Column.DeclaredType}})
    END
FROM converted
WHERE ctid = record
  AND (conversion_error IS NOT NULL
       OR (old_text, new_text)
          IS DISTINCT FROM (coalesce(converted_old, old_value), coalesce(converted_new, new_value)))
