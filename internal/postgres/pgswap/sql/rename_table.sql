ALTER TABLE {{.Table}} RENAME TO {{.NewName}}
