SELECT count(*)
FROM {{.Table}}
WHERE owner = ? AND expires_at > {{.Now}}
