CREATE TABLE {{.Table}} (
{{- range .Columns}}
    {{.Name}} {{.StorageType}} COMMENT '{{.MappedType}}',
{{- end}}
    PRIMARY KEY ({{.KeyColumns}})
)
ENGINE = InnoDB ROW_FORMAT = DYNAMIC
CHARACTER SET utf8mb4 {{- if .Collation}} COLLATE {{.Collation}}{{end}}
COMMENT '{{.Comment}}'
