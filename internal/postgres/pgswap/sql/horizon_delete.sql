{{- /* Returns the 32-bit id of the deleting transaction. */ -}}
DELETE FROM {{.Table}} RETURNING txid_current() % 4294967296
