{{/* True if table c has no usable replica identity. */ -}}
(c.relreplident <> 'f' AND NOT EXISTS (
    SELECT FROM pg_index
    WHERE indrelid = c.oid AND indimmediate AND (indisreplident OR (indisprimary AND c.relreplident = 'd'))))
