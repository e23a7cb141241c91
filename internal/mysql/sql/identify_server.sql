{{/*
Selects the server's id, the GTIDs that show which servers it has replicated from, its host and its port.
MySQL's gtid_purged is left out, because restoring a dump sets it to the GTIDs of the dumped server.
*/ -}}
SELECT
{{- if .IsMariaDB}} @@global.server_id, concat(@@global.gtid_binlog_state, ',', @@global.gtid_slave_pos),
{{- else}} @@global.server_uuid, gtid_subtract(@@global.gtid_executed, @@global.gtid_purged),
{{- end}} @@global.hostname, @@global.port
