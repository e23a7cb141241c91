UPDATE {{.Table}}
SET expires_at = {{.Expiry}}
WHERE owner = ? AND expires_at > {{.Now}}
