{{/* A slot reads only flushed WAL. If a primary has more, this commits a logical message, which flushes it. */ -}}
SELECT CASE WHEN pg_is_in_recovery() THEN {{template "received_lsn.sql"}}
            WHEN pg_current_wal_insert_lsn() <= pg_current_wal_flush_lsn() THEN pg_current_wal_flush_lsn()
            ELSE pg_logical_emit_message(true, 'onesource', '')
       END - '0/0'
