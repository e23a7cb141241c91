{{- /*
Returns a row if a trigger of the table, or a routine of its database, sets MYSQL_ERRNO and mentions an error number.
The server shows a trigger's source only to a user with the TRIGGER privilege.
Parameters: database, table, database, pattern of the number.
*/ -}}
SELECT 1
FROM (
    SELECT action_statement AS body
    FROM information_schema.triggers
    WHERE event_object_schema = ? AND event_object_table = ?
    UNION ALL
    SELECT routine_definition
    FROM information_schema.routines
    WHERE routine_schema = ?
) programs
WHERE upper(body) LIKE '%MYSQL_ERRNO%' AND body REGEXP ?
LIMIT 1
