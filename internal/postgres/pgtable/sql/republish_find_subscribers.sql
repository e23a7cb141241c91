{{- /* Returns a row for each logical slot, not under the prefix $1, that may receive changes of table $2.$3. */ -}}
SELECT true
FROM pg_replication_slots
WHERE database = current_database() AND NOT starts_with(slot_name, $1)
  AND (plugin <> 'pgoutput' OR EXISTS (
      SELECT FROM pg_publication_tables
      WHERE schemaname = $2 AND tablename = $3 AND NOT starts_with(pubname, $1)))
