{{- /* Makes a swap that is still in progress abort, as its sync trigger no longer copies writes. */ -}}
INSERT INTO {{.StatusTable}} VALUES ('the trigger was disabled', true)
