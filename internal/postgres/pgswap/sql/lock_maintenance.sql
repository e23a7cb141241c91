{{- /* Blocks autovacuum and DDL, but no read or write of the application. */ -}}
LOCK {{join .Tables ", "}} IN SHARE UPDATE EXCLUSIVE MODE
