SELECT string_agg(slot_name, ', ') AS readers
FROM pg_replication_slots
WHERE database = current_database()
  AND plugin = 'pgoutput'
  AND NOT starts_with(slot_name, {{.OwnPrefix}})
