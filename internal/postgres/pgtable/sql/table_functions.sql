{{- /* Lists the user-defined functions that a write to table $1 calls directly, and whether a trigger does. */ -}}
WITH RECURSIVE tree (id) AS (
    SELECT $1::oid
    UNION
    SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id
),
callers (classid, objid) AS (
    SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
    WHERE conrelid = ANY (ARRAY(TABLE tree)) OR contypid = ANY (ARRAY({{userTypes "attrelid = $1"}}))
    UNION ALL
    SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = ANY (ARRAY(TABLE tree))
    UNION ALL
    SELECT 'pg_class'::regclass, $1
    UNION ALL
    SELECT 'pg_attrdef'::regclass, d.oid FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE adrelid = $1 AND attgenerated <> ''
    UNION ALL
    SELECT 'pg_trigger'::regclass, oid FROM pg_trigger WHERE tgrelid = ANY (ARRAY(TABLE tree)) AND tgtype & 16 <> 0
)
SELECT refobjid AS id, classid = 'pg_trigger'::regclass AS is_trigger
FROM callers
JOIN pg_depend USING (classid, objid)
WHERE refclassid = 'pg_proc'::regclass
  AND NOT EXISTS (SELECT FROM pg_proc WHERE oid = refobjid AND pronamespace = to_regnamespace('onesource'))
