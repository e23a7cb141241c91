DELETE FROM {{.Table}}
WHERE expires_at <= {{.Now}}
