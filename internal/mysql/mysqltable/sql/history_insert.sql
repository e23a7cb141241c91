INSERT INTO {{.History}} (
    changed_at, table_name, key_time, key_ordinal,
    effective, row_key, column_name, old_value, new_value, kind, reason, master, master_key)
