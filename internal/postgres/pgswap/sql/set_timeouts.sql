{{- /* The server enforces these limits even if the client freezes. The values are milliseconds. */ -}}
SET LOCAL lock_timeout = {{.Lock}};
SET LOCAL statement_timeout = {{.Statement}};
SET LOCAL idle_in_transaction_session_timeout = {{.Idle}}
