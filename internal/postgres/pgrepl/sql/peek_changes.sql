{{/* Decodes slot $1 up to the LSN $2 or about $3 messages, with the plugin options in $4. */ -}}
SELECT data FROM pg_logical_slot_peek_binary_changes($1::name, $2::pg_lsn, $3::int, VARIADIC $4::text[])
