{{/*
Selects the 64-bit id that follows every transaction in the replayed WAL, and assigns none. A snapshot's xmax follows
only those that have ended, but age() counts from the next id.
*/ -}}
SELECT xmax + age((xmax % 4294967296)::text::xid) FROM txid_snapshot_xmax(txid_current_snapshot()) xmax
