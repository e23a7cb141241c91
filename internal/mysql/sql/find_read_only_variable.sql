{{- /* On TiDB read_only has no effect. tidb_restricted_read_only also sets tidb_super_read_only. */ -}}
SHOW GLOBAL VARIABLES
WHERE variable_name IN ('read_only', 'tidb_super_read_only') AND value NOT IN ('OFF', '0')
