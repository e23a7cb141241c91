{{/*
The end of the WAL that a physical replica has, so that delayed replay counts as lag. Without a WAL receiver, the
received WAL may end in a partial record, which is never replayed.
*/ -}}
greatest(pg_last_wal_replay_lsn(), (SELECT pg_last_wal_receive_lsn() FROM pg_stat_wal_receiver))
