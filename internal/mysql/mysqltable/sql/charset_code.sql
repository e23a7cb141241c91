{{- /* Names the value that a conversion between the column's character set and the history's would alter. */ -}}
CASE WHEN cast(convert(convert(convert({{.MasterValue}} USING utf8mb4) USING {{.Charset}}) USING utf8mb4) AS binary)
          <> {{.MasterValue}} THEN 'master'
     WHEN cast(convert(convert({{.Column}} USING utf8mb4) USING {{.Charset}}) AS binary)
          <> cast({{.Column}} AS binary) THEN 'own' END
