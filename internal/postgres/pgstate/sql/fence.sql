{{/*
Fails with division_by_zero unless Epoch is current. The shared lock makes a new leader wait for this transaction.
The epoch is a sequence, whose latest value is visible even under an older snapshot.
*/ -}}
SELECT pg_advisory_xact_lock_shared({{.LockKey}});
SELECT 1 / (last_value = {{.Epoch}})::int FROM {{.Sequence}}
