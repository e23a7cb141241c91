SELECT application_name FROM pg_stat_activity WHERE pid IN ({{template "lock_holders.sql" .}})
