{{range .Columns}}{{.Own}} IS NOT NULL AND {{end}}NOT EXISTS (
    SELECT 1 FROM {{.Parent}} onesource_parent
    WHERE {{range $i, $_ := .Columns}}{{if $i}} AND {{end -}}
          onesource_parent.{{.Referenced}} = onesource_expected.{{.Own}}{{end}})
