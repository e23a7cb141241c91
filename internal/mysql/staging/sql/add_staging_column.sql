ALTER TABLE {{.Table}}
ADD COLUMN {{.Column.Name}} {{.Column.StorageType}} COMMENT '{{.Column.MappedType}}'
