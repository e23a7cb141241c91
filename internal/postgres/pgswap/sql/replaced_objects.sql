{{- /*
A fragment of WITH RECURSIVE. Its argument is an oid[] of live tables. It lists the objects that get a new OID in
their swap, as the server cannot redefine them: the tables, each materialized view that depends on a listed object,
their row types and array types, and each function or procedure with such a type in its signature.
*/ -}}
replaced (classid, objid) AS (
    SELECT 'pg_class'::regclass::oid, unnest({{.}})
    UNION
    SELECT dependant.*
    FROM replaced r
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (r.classid, r.objid),
         LATERAL (SELECT d.classid, d.objid
                  WHERE (d.classid, d.deptype) = ('pg_type'::regclass, 'i')
                  UNION ALL
                  SELECT 'pg_class'::regclass::oid, c.oid
                  FROM pg_rewrite w
                  JOIN pg_class c ON c.oid = w.ev_class
                  WHERE (d.classid, d.objid) = ('pg_rewrite'::regclass, w.oid) AND c.relkind = 'm'
                  UNION ALL
                  SELECT d.classid, d.objid
                  FROM pg_proc p
                  WHERE (d.classid, d.objid, r.classid) = ('pg_proc'::regclass, p.oid, 'pg_type'::regclass)
                    AND p.prokind IN ('f', 'p')
                    AND r.objid = ANY (p.prorettype || coalesce(p.proallargtypes, p.proargtypes::oid[]))) dependant
),
replaced_views AS (
    SELECT c.* FROM replaced JOIN pg_class c ON (classid, objid) = ('pg_class'::regclass, c.oid) WHERE relkind = 'm'
),
replaced_routines AS (
    SELECT p.* FROM replaced JOIN pg_proc p ON (classid, objid) = ('pg_proc'::regclass, p.oid)
)
