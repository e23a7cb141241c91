DROP VIEW IF EXISTS {{.ExpectedView}}
