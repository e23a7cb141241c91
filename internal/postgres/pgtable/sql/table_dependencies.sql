{{- /* Describes the functions and types that the definition of table $1 uses, other than those of extensions. */ -}}
SELECT pg_describe_object(class, id, 0) AS sql
FROM (
    SELECT 'pg_proc'::regclass, id FROM ({{template "table_functions.sql"}}) called WHERE NOT is_trigger
    UNION
    SELECT 'pg_type', oid FROM pg_type WHERE oid IN ({{userTypes "attrelid = $1"}}) AND typtype <> 'b'
) objects (class, id)
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (class, id, 'e'))
