ALTER TABLE {{.Table}}
MODIFY COLUMN {{.Column.Name}} {{.Column.StorageType}} COMMENT '{{.Column.MappedType}}'
