{{- /*
Starts the transaction of live_correct.sql. Returns whether an update would run a trigger or a rule, and whether the
columns are as the history knows them. The table lock keeps both answers true.
The correction then ends within the timeout, and before the deadlock check of a waiting transaction can run.
Its plan is cached, so it must suit a table that grows.
*/ -}}
LOCK {{.Table.SQL}} IN ROW EXCLUSIVE MODE;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL onesource.correcting = on;
SET LOCAL lock_timeout = '10ms';
SET LOCAL plan_cache_mode = force_generic_plan;
SET LOCAL enable_seqscan = off;
SELECT set_config(
    'statement_timeout',
    least(ceil(extract(epoch FROM current_setting('deadlock_timeout')::interval) * 500), {{.TimeoutMillis}})::text,
    true);
SELECT ({{template "table_has_triggers.sql" .Table}}),
       {{.HasIdentity}}
