{{- /*
Only TiDB runs the comment that starts with T!. In its optimistic mode, FOR UPDATE takes no lock and READ COMMITTED is
ignored. The other variables rule out stale reads, and unique checks that are deferred to the commit.
*/ -}}
SET time_zone = '+00:00',
    sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',
    autocommit = 1,
    sql_select_limit = 18446744073709551615,
    net_write_timeout = 3600,
    wait_timeout = {{.WaitTimeoutSeconds}}
    /*T! , tidb_txn_mode = 'pessimistic',
    tidb_low_resolution_tso = OFF,
    tidb_constraint_check_in_place_pessimistic = ON */
