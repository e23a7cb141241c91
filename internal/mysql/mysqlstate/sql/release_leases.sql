DELETE FROM {{.Table}}
WHERE owner = ? OR expires_at <= {{.Now}}
