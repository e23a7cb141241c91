{{- /*
Detects a USING expression that was not a plain cast: no row then holds the value that its newest record wrote.
The originals cannot be converted in the same way, so they get a conversion_error.
A rollback then lists those rows as rejected, instead of taking their values for writes of the application.
*/ -}}
WITH newest AS MATERIALIZED (
    SELECT records.record, records.row_key AS key, records.written,
           {{valueText .Column (print "b." .Column.SQL)}} AS actual
    FROM (
        SELECT DISTINCT ON (row_key) ctid AS record, row_key, coalesce(converted_new, new_value) AS written
        FROM {{.HistoryTable}}
        WHERE table_name = {{literal .TableName}} AND column_name = {{literal .Column.Name}} AND superseded_at IS NULL
        ORDER BY row_key, changed_at DESC
    ) records
    JOIN {{.Table.SQL}} b ON {{keyText "b." .Table.Key}} = records.row_key
    WHERE records.written IS NOT NULL AND b.{{.Column.SQL}} IS NOT NULL
)
UPDATE {{.HistoryTable}}
SET converted_new = CASE WHEN ctid = record THEN actual ELSE converted_new END,
    conversion_error = format('column %s {{.RetypedByExpression}}, which cannot be applied to the original value %L',
                              column_name, left(old_value, 100))
FROM newest
WHERE table_name = {{literal .TableName}} AND column_name = {{literal .Column.Name}}
  AND row_key = newest.key AND superseded_at IS NULL
  AND (SELECT count(*) >= {{.MinEvidence}} AND NOT bool_or(written = actual) FROM newest)
