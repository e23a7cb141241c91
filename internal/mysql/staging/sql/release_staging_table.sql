ALTER TABLE {{.Table}} COMMENT '{{.Comment}}'
