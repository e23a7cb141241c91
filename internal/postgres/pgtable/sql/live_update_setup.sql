{{- /*
Starts the transaction of live_update.sql, and returns whether the columns are as the history knows them.
It assigns the transaction ID, from which live_record_history.sql counts the age of a row version.
Triggers run under the database's own time zone and row security, as they do for the application.
*/ -}}
LOCK {{.Table.SQL}} IN ROW EXCLUSIVE MODE;
SELECT txid_current(), {{.HasIdentity}};
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL onesource.correcting = on;
SET LOCAL lock_timeout = '{{.LockTimeoutMillis}}ms';
SET LOCAL TimeZone TO DEFAULT;
SET LOCAL row_security TO DEFAULT;
SET LOCAL statement_timeout = {{.TimeoutMillis}}
