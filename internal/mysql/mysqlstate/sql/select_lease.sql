SELECT owner, holder, beacon, expires_at <= {{.Now}}
FROM {{.Table}}
WHERE id = ?
