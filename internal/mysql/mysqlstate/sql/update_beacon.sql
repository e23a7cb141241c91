UPDATE {{.Table}}
SET beacon = ?
WHERE id = ? AND owner = ?
