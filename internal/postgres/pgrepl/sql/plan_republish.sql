{{/*
Lists each member of publication $1 that its comment does not list, with the statements that drop and add it.
A swap adds a table in the transaction that renames it, under a lock that excludes writers. That needs no statement.
*/ -}}
SELECT prrelid::bigint AS id,
       CASE WHEN r.xmin = c.xmin THEN ''
            ELSE format('ALTER PUBLICATION %I DROP TABLE ONLY %s; ALTER PUBLICATION %1$I ADD TABLE ONLY %2$s',
                        pubname, prrelid::regclass) END AS sql
FROM pg_publication p
JOIN pg_publication_rel r ON prpubid = p.oid
JOIN pg_class c ON c.oid = prrelid
WHERE pubname = $1
  AND r.oid::text <> ALL (string_to_array(coalesce(obj_description(p.oid, 'pg_publication'), ''), ' '))
