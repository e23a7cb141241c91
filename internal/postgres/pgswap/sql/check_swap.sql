{{- /*
Lists the problems that prevent a swap. Only the kinds of dependant that swap_steps.sql moves, or that
list_replaced_objects.sql replaces, are accepted.

  $1  OID of the live table
  $2  the owned columns
  $3  the name that the live table gets
  $4  the cutover mode, for messages
*/ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "ARRAY[$1::oid]"}},
live AS (
    SELECT * FROM pg_class WHERE oid = $1::oid
),
-- The materialized views and routines that get a successor.
originals (classid, objid, namespace, owner, acl) AS (
    SELECT 'pg_class'::regclass::oid, oid, relnamespace, relowner, relacl FROM replaced_views
    UNION ALL
    SELECT 'pg_proc'::regclass::oid, oid, pronamespace, proowner, proacl FROM replaced_routines
),
-- What depends on the table itself (is_direct), on another replaced object, or on one of its identity sequences.
dependants AS (
    SELECT DISTINCT classid, objid, objsubid, deptype, refclassid, refobjid, is_direct
    FROM (SELECT classid, objid, (classid, objid) = ('pg_class'::regclass, $1)
          FROM replaced
          UNION ALL
          SELECT 'pg_class'::regclass::oid, objid, false
          FROM pg_depend
          JOIN pg_sequence ON seqrelid = objid
          WHERE (classid, refclassid, refobjid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, $1, 'i')
         ) referenced (refclassid, refobjid, is_direct)
    JOIN pg_depend USING (refclassid, refobjid)
    WHERE is_direct OR deptype <> 'i'
),
unsupported AS (
    -- A view depends on the table through its _RETURN rule, but the message names the view.
    SELECT coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0)
                     FROM pg_rewrite r
                     WHERE (classid, objid) = ('pg_rewrite'::regclass, r.oid) AND rulename = '_RETURN'),
                    pg_describe_object(classid, objid, objsubid))
           || CASE WHEN is_direct THEN '' ELSE ', which depends on ' || pg_describe_object(refclassid, refobjid, 0) END
           AS description
    FROM dependants d
    WHERE NOT ((refclassid, refobjid) IN (TABLE replaced) AND CASE classid::regclass::text
              WHEN 'pg_type' THEN
                  deptype = 'i'
              WHEN 'pg_class' THEN
                  deptype IN ('a', 'i') AND EXISTS (SELECT FROM pg_class
                                                    WHERE oid = objid AND relkind IN ('i', 'S', 't'))
                  OR (is_direct AND objid = $1)
                  OR objid IN (SELECT oid FROM replaced_views)
              WHEN 'pg_attrdef' THEN
                  is_direct AND EXISTS (SELECT FROM pg_attrdef WHERE oid = objid AND adrelid = $1)
              WHEN 'pg_constraint' THEN
                  EXISTS (SELECT FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
                          WHERE k.oid = objid
                            AND is_direct
                            AND (conrelid = $1 OR (contype = 'f' AND relkind = 'r' AND conparentid = 0)))
              WHEN 'pg_trigger' THEN
                  EXISTS (SELECT FROM pg_trigger WHERE oid = objid AND (tgrelid = $1 OR tgisinternal))
              WHEN 'pg_proc' THEN
                  EXISTS (SELECT FROM pg_proc WHERE oid = objid AND prokind IN ('f', 'p'))
              WHEN 'pg_statistic_ext' THEN
                  EXISTS (SELECT FROM pg_statistic_ext
                          WHERE oid = d.objid AND ('pg_class'::regclass, stxrelid) IN (TABLE replaced))
              ELSE
                  classid::regclass::text IN ('pg_policy', 'pg_publication_rel', 'pg_rewrite')
          END)
      AND NOT EXISTS (SELECT FROM live WHERE relkind = 'p')
    UNION
    SELECT 'its partitioning' FROM live WHERE relkind = 'p' OR relispartition
    UNION
    SELECT 'its parent table' FROM pg_inherits, live WHERE inhrelid = $1 AND NOT relispartition
    UNION
    SELECT 'its type' FROM live WHERE reloftype <> 0
    UNION
    SELECT 'its security label' FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass, $1)
    UNION
    SELECT 'the subscription that writes to it' FROM pg_subscription_rel WHERE srrelid = $1
    UNION
    SELECT 'its membership of an extension'
    FROM pg_depend
    WHERE (classid, objid, deptype) = ('pg_class'::regclass, $1, 'e')
    UNION
    SELECT format('foreign key %s, which refers to an owned column', conname)
    FROM pg_constraint
    WHERE confrelid = $1
      AND confkey && ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = $1 AND attname = ANY ($2::name[]))
    UNION
    SELECT format('%s, %s', pg_describe_object(o.classid, o.objid, 0), reason)
    FROM originals o,
         LATERAL (SELECT 'which has a security label'
                  FROM pg_seclabel
                  WHERE (classoid, objoid) = (o.classid, o.objid)
                  UNION
                  SELECT 'which belongs to an extension, or is declared to depend on one'
                  FROM pg_depend d
                  WHERE (d.classid, d.objid) = (o.classid, o.objid) AND deptype IN ('e', 'x')
                  UNION
                  SELECT 'which is temporary'
                  WHERE pg_is_other_temp_schema(namespace)) reasons (reason)
    UNION
    SELECT format('function %s, which only a superuser may create', p.oid::regprocedure)
    FROM replaced_routines p
    JOIN pg_language l ON l.oid = prolang
    WHERE (proleakproof OR NOT lanpltrusted) AND NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
    UNION
    -- The shadow table has no policy before the swap, so the successor would get rows that the owner may not see.
    SELECT format('materialized view %s, whose owner %I is subject to the table''s row-level security',
                  v.oid::regclass, rolname)
    FROM live, replaced_views v
    JOIN pg_roles r ON r.oid = v.relowner
    WHERE v.relispopulated AND live.relrowsecurity AND NOT rolsuper AND NOT rolbypassrls
      AND (live.relforcerowsecurity OR NOT pg_has_role(r.oid, live.relowner, 'USAGE'))
),
owners AS (
    SELECT relowner AS owner, oid::regclass::text AS description
    FROM pg_class
    WHERE oid IN ({{template "linked_relations.sql"}})
    UNION
    SELECT pubowner, 'publication ' || pubname
    FROM pg_publication p
    JOIN pg_publication_rel ON prpubid = p.oid
    WHERE prrelid = $1
    UNION
    SELECT proowner, 'function ' || proname
    FROM pg_proc
    JOIN dependants ON (classid, objid) = ('pg_proc'::regclass, oid)
    UNION
    SELECT stxowner, 'statistics ' || stxname
    FROM pg_statistic_ext
    WHERE ('pg_class'::regclass, stxrelid) IN (TABLE replaced)
),
-- The roles that the swap gives an object to, or repeats a grant as.
assumed_roles (role) AS (
    SELECT relowner FROM live
    UNION
    SELECT stxowner FROM pg_statistic_ext WHERE ('pg_class'::regclass, stxrelid) IN (TABLE replaced)
    UNION
    SELECT owner FROM originals
    UNION
    SELECT grantor FROM originals, aclexplode(nullif(acl, '{}'))
    UNION
    SELECT grantor FROM replaced_views v JOIN pg_attribute ON attrelid = v.oid, aclexplode(nullif(attacl, '{}'))
    UNION
    SELECT grantor
    FROM live
    JOIN pg_attribute ON attrelid = live.oid,
         aclexplode(nullif(coalesce(relacl, '{}') || coalesce(attacl, '{}'), '{}'))
)
SELECT format('table %s: cutover mode "%s" cannot move %s', relname, $4::text, description) AS message,
       'Use cutover: in_place, or drop the object before the cutover and recreate it afterwards.' AS hint,
       NULL AS sql,
       false AS is_warning
FROM unsupported, live
UNION ALL
SELECT format('role %s does not own %s, which the swap must alter', current_user, description),
       'Grant the owner''s role, or use cutover: in_place.',
       format('GRANT %s TO %I;', owner::regrole, current_user),
       false
FROM owners
WHERE NOT pg_has_role(owner, 'USAGE')
UNION ALL
SELECT DISTINCT
       format('role %s lacks the CREATE privilege on schema %s', role::regrole, relnamespace::regnamespace),
       'Grant it, or use cutover: in_place.',
       format('GRANT CREATE ON SCHEMA %s TO %s;', relnamespace::regnamespace, role::regrole),
       false
FROM (SELECT relnamespace, relowner FROM live UNION SELECT namespace, owner FROM originals) created,
     pg_roles me, unnest(ARRAY[me.oid, relowner]) role
WHERE rolname = current_user AND NOT rolsuper AND NOT has_schema_privilege(role, relnamespace, 'CREATE')
UNION ALL
-- tgtype 19 is BEFORE UPDATE FOR EACH ROW. The name may be in the function's body, or in the trigger's arguments.
SELECT format('trigger %s on %s uses column %s, and a %s fires no trigger, so what it derives would stay stale',
              tgname, live.relname, owned, $4::text),
       'If it derives one, use cutover: in_place, whose corrections fire it.',
       NULL,
       true
FROM live
JOIN pg_trigger ON tgrelid = live.oid AND tgtype & 19 = 19 AND tgenabled <> 'D' AND NOT tgisinternal
JOIN pg_proc p ON p.oid = tgfoid AND p.pronamespace::regnamespace::text <> 'onesource'
CROSS JOIN unnest($2::name[]) owned
WHERE lower(owned) = ANY (regexp_split_to_array(lower(prosrc || ' ' || pg_get_triggerdef(pg_trigger.oid)), '\W+'))
UNION ALL
SELECT format('%s exists already, and the swap must rename table %s to that name', c.relname, live.relname),
       'Drop or rename it.',
       NULL,
       false
FROM live
JOIN pg_class c USING (relnamespace)
WHERE c.relname = $3::text
UNION ALL
SELECT DISTINCT
       format('role %s may not SET ROLE to %s, which the swap needs to reproduce ownership and grants',
              current_user, role::regrole),
       'Grant the role with the SET option, or use cutover: in_place.',
       format('GRANT %s TO %I%s;', role::regrole, current_user,
              CASE WHEN current_setting('server_version_num')::int >= 160000 THEN ' WITH SET TRUE' END),
       false
FROM assumed_roles
WHERE NOT {{canSetRole "role"}}
  AND (pg_has_role(role, 'USAGE') OR role NOT IN (SELECT owner FROM owners))
ORDER BY 1
