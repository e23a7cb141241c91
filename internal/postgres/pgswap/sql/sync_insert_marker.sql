INSERT INTO {{.StatusTable}} VALUES ({{.Marker}}, false)
