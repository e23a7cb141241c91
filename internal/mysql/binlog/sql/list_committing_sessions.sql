SELECT id
FROM information_schema.processlist
WHERE (lower(state) LIKE '%commit%' OR state LIKE '%semi-sync ACK%' OR state = 'query end')
  AND id <> connection_id()
{{- if .SessionIDs}}
  AND id IN ({{join .SessionIDs ", "}})
{{- end}}
