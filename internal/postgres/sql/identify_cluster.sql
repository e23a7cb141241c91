{{/*
Selects the first two columns of IDENTIFY_SYSTEM. A WAL file's name starts with the current timeline, whereas
pg_control_checkpoint() has the former one until the first checkpoint after a promotion.
*/ -}}
SELECT system_identifier,
       CASE WHEN pg_catalog.pg_is_in_recovery() THEN 0
            ELSE ('x' || left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8))::bit(32)::int
       END
FROM pg_catalog.pg_control_system()
