INSERT IGNORE INTO {{.Table}}
VALUES (?, ?, ?, {{.Expiry}}, 0)
