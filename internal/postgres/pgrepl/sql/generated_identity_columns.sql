{{/*
Lists the generated columns in the replica identity of table c.
From version 18, a publication that omits one makes UPDATE and DELETE fail. A virtual column cannot be published.
*/ -}}
SELECT attname, attgenerated = 'v' AS is_virtual
FROM pg_attribute
WHERE attrelid = c.oid AND attgenerated <> '' AND NOT attisdropped
  AND (c.relreplident = 'f' OR EXISTS (
      SELECT FROM pg_index
      WHERE indrelid = c.oid
        AND attnum = ANY (indkey[:indnkeyatts - 1])
        AND (indisreplident OR (indisprimary AND c.relreplident = 'd'))))
