{{- /*
Returns the DDL that gives shadow table $2 the owner, check constraints, indexes, replica identity and tablespace of
the live table $1, in stages. It returns no row if they agree, and no statement that alters the live table.
The column delete_violations deletes the shadow table's rows that would make the step fail.
*/ -}}
WITH expected AS (
{{template "table_indexes.sql"}}),
shadow AS (
    SELECT $2::oid AS id, $2::oid::regclass AS name
),
actual AS (
    SELECT c.oid, c.relname, k.conname, i.indisreplident
    FROM shadow
    JOIN pg_index i ON indrelid = id
    JOIN pg_class c ON c.oid = indexrelid
    LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.conrelid = id AND k.contype IN ('p', 'u', 'x')
),
checks AS (
    SELECT conrelid, conname, pg_get_constraintdef(oid) AS definition, pg_get_expr(conbin, conrelid) AS test
    FROM pg_constraint
    WHERE contype = 'c' AND convalidated AND conrelid IN ($1, $2)
)

-- Stage 1: drop what the live table no longer has, and follow its owner.
SELECT 1 AS stage, format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname) AS sql, NULL AS delete_violations
FROM shadow, checks
WHERE conrelid = id AND (conname, definition) NOT IN (SELECT conname, definition FROM checks WHERE conrelid = $1)
UNION ALL
SELECT 1, sql, NULL FROM ({{template "shadow_plan_owner.sql"}}) owner
UNION ALL
-- A NOT VALID constraint would refuse rows that the live table may hold. It moves at the swap.
SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname), NULL
FROM shadow, pg_constraint
WHERE conrelid = id AND contype = 'n' AND NOT convalidated
UNION ALL
-- An index of a table that an earlier job retired may have the name.
SELECT 1, format('ALTER INDEX %s RENAME TO %I', c.oid::regclass, left(twin, 12) || '_retired_' || c.oid), NULL
FROM expected
JOIN pg_class c ON (c.relname, c.relnamespace) = (twin, schema) AND c.relkind = 'i'
WHERE c.oid NOT IN (SELECT oid FROM actual UNION ALL SELECT indexrelid FROM expected)
UNION ALL
SELECT 1,
       CASE WHEN conname IS NULL THEN format('DROP INDEX %s', oid::regclass)
            ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname) END,
       NULL
FROM shadow, actual
WHERE relname ~ '_os[0-9a-f]{6}$' AND relname NOT IN (SELECT twin FROM expected)

-- Stage 2: add check constraints.
UNION ALL
SELECT 2,
       format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, definition),
       format('DELETE FROM %s WHERE NOT (%s)', name, test)
FROM shadow, checks
WHERE conrelid = $1 AND (conname, definition) NOT IN (SELECT conname, definition FROM checks WHERE conrelid = id)

-- Stage 3: build indexes, several at once. Stage 4: add exclusion constraints, which lock the table.
UNION ALL
SELECT CASE WHEN indisexclusion THEN 4 ELSE 3 END,
       format('SET LOCAL default_tablespace = %L; ', coalesce(tablespace, ''))
       -- A sort whose runs fit the CPU cache is faster than one that is wholly in memory.
       || CASE WHEN body LIKE 'USING btree%' THEN 'SET LOCAL maintenance_work_mem = ''16MB''; ' ELSE '' END
       || CASE WHEN indisexclusion THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', shadow.name, twin, constraint_sql)
               ELSE format('CREATE %sINDEX %I ON %s %s',
                           CASE WHEN indisunique THEN 'UNIQUE ' END, twin, shadow.name, body) END,
       (SELECT format('DELETE FROM %1$s WHERE (%2$s) IN '
                      '(SELECT %2$s FROM %1$s WHERE %3$s GROUP BY %2$s HAVING count(*) > 1)',
                      shadow.name,
                      string_agg(pg_get_indexdef(indexrelid, n, false), ', '),
                      coalesce(pg_get_expr(indpred, indrelid), 'true'))
        FROM generate_series(1, indnkeyatts) n)
FROM shadow, expected
WHERE twin NOT IN (SELECT relname FROM actual)

-- Stage 5: attach primary key and unique constraints to their indexes.
UNION ALL
SELECT 5,
       format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %2$I %4$s %5$s', shadow.name, twin,
              CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END,
              CASE WHEN condeferrable THEN 'DEFERRABLE' END,
              CASE WHEN condeferred THEN 'INITIALLY DEFERRED' END),
       NULL
FROM shadow, expected
WHERE contype IN ('p', 'u') AND NOT indisexclusion
  AND twin NOT IN (SELECT relname FROM actual WHERE conname IS NOT NULL)

-- Stage 6: follow the replica identity and the tablespace.
UNION ALL
SELECT 6, format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', shadow.name, twin), NULL
FROM shadow, expected
WHERE indisreplident AND twin NOT IN (SELECT relname FROM actual WHERE indisreplident)
UNION ALL
SELECT 6,
       format('ALTER TABLE %s REPLICA IDENTITY %s', name,
              CASE live.relreplident WHEN 'f' THEN 'FULL' ELSE 'DEFAULT' END),
       NULL
FROM shadow, pg_class live, pg_class c
WHERE live.oid = $1 AND c.oid = id AND live.relreplident IN ('d', 'f') AND c.relreplident <> live.relreplident
UNION ALL
SELECT 6, format('ALTER TABLE %s SET TABLESPACE %I', name, spcname), NULL
FROM shadow, pg_class live, pg_class c, pg_database d, pg_tablespace t
WHERE live.oid = $1 AND c.oid = id AND c.reltablespace <> live.reltablespace
  AND datname = current_database() AND t.oid = coalesce(nullif(live.reltablespace, 0), dattablespace)
ORDER BY 1, 2
