{{- /* Blocks the application's writes, but not its reads. */ -}}
LOCK {{join .Tables ", "}} IN SHARE ROW EXCLUSIVE MODE
