SELECT CASE WHEN pg_is_in_recovery() THEN {{template "received_lsn.sql"}} ELSE pg_current_wal_insert_lsn() END - '0/0'
