SHOW GLOBAL VARIABLES
WHERE variable_name IN (
    'log_bin', 'binlog_format', 'gtid_mode', 'server_id', 'server_uuid', 'sync_binlog',
    'log_slave_updates', 'log_replica_updates', 'read_only', 'wsrep_on', 'binlog_storage_engine'
)
