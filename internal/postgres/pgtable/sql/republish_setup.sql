{{- /* Starts the transaction of republish_update.sql, and bounds how long it waits for locks and holds them. */ -}}
LOCK {{.Table.SQL}} IN ROW EXCLUSIVE MODE;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL lock_timeout = '20ms';
SET LOCAL statement_timeout = {{.TimeoutMillis}}
