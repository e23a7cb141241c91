{{- /*
Lists the materialized views, their indexes, and the routines that a swap replaces, each after those that it uses.

  $1  OIDs of the live tables
  $2  OIDs of their shadow tables
  $3  the prefix of a successor's temporary name
*/ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "$1::oid[]"}},
-- Each dependency path from a live table. One is indirect if it has a step that reads the live table until the swap:
-- a view or a routine that keeps its OID, or a body that names the table and so has no row in pg_depend.
paths (root, classid, objid, depth, is_indirect) AS (
    SELECT root, 'pg_class'::regclass::oid, root, 0, false FROM unnest($1::oid[]) root
    UNION
    SELECT c.oid, 'pg_proc'::regclass::oid, p.oid, 0, true
    FROM pg_class c
    JOIN pg_proc p ON provolatile <> 'i' AND strpos(lower(prosrc), lower(relname)) > 0
    WHERE c.oid = ANY ($1) AND EXISTS (TABLE replaced_views)
    UNION
    SELECT root, dependant.*, depth + 1, is_indirect OR (dependant.classid, dependant.objid) NOT IN (TABLE replaced)
    FROM paths
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (paths.classid, paths.objid),
         LATERAL (SELECT d.classid, d.objid
                  WHERE d.classid IN ('pg_type'::regclass, 'pg_proc'::regclass)
                  UNION ALL
                  SELECT 'pg_class'::regclass::oid, ev_class
                  FROM pg_rewrite w
                  WHERE (d.classid, d.objid) = ('pg_rewrite'::regclass, w.oid) AND rulename = '_RETURN') dependant
    -- Views can form a cycle.
    WHERE (dependant.classid, dependant.objid) <> (paths.classid, paths.objid) AND depth < 200
),
objects AS (
    SELECT described.*, depth, is_indirect, roots,
           format('%s.%s%s', schema, name, arguments) AS signature,
           format('%s%s_%s', $3::text, depth, id) AS successor_name
    FROM (SELECT 'pg_class'::regclass::oid AS classid, oid AS id, 'MATERIALIZED VIEW' AS kind, relowner, relacl AS acl,
                 relnamespace::regnamespace::text AS schema, quote_ident(relname) AS name, '' AS arguments
          FROM replaced_views
          UNION ALL
          SELECT 'pg_proc'::regclass::oid, oid, 'ROUTINE', proowner, proacl,
                 pronamespace::regnamespace::text, quote_ident(proname), '(' || oidvectortypes(proargtypes) || ')'
          FROM replaced_routines) described,
         LATERAL (SELECT max(depth) AS depth, bool_or(is_indirect) AS is_indirect, array_agg(root) AS roots
                  FROM paths
                  WHERE (paths.classid, objid) = (described.classid, id)) reached
),
views AS (
    SELECT o.*, c.reloptions, c.reltoastrelid, c.relam, c.reltablespace, c.relispopulated
    FROM objects o
    JOIN replaced_views c ON (classid, id) = ('pg_class'::regclass, c.oid)
),
columns AS (
    SELECT signature, relowner, a.* FROM views JOIN pg_attribute a ON attrelid = id WHERE attnum > 0
),
indexes AS (
    SELECT i.*, c.relname, c.reltablespace, v.schema, v.depth, v.signature,
           format('%s.%s', v.schema, v.successor_name) AS view_successor,
           format('%s%s_%s', $3::text, v.depth, indexrelid) AS successor_name,
           format('CREATE %sINDEX ', CASE WHEN indisunique THEN 'UNIQUE ' END) AS command
    FROM views v
    JOIN pg_index i ON indrelid = id AND indisvalid
    JOIN pg_class c ON c.oid = indexrelid
),
-- ALTER DEFAULT PRIVILEGES may give these roles privileges on what this role creates.
default_grantees AS (
    SELECT DISTINCT grantee
    FROM pg_default_acl
    LEFT JOIN aclexplode(nullif(defaclacl, '{}')) ON true
    WHERE defaclrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
),
privileges AS (
    SELECT id, relowner, NULL::name AS attname, 0 AS attnum,
           CASE kind WHEN 'ROUTINE' THEN 'ROUTINE ' ELSE 'TABLE ' END || signature AS object,
           coalesce(acl, acldefault(CASE kind WHEN 'ROUTINE' THEN 'f' ELSE 'r' END::"char", relowner)) AS acl
    FROM objects
    WHERE acl IS NOT NULL OR EXISTS (TABLE default_grantees)
    UNION ALL
    SELECT attrelid, relowner, attname, attnum, 'TABLE ' || signature, attacl FROM columns
),
-- These run while the successor has the original's name.
create_steps (id, stage, ordinal, sql) AS (
    SELECT oid, 1, 0::bigint, 'CREATE' || substr(pg_get_functiondef(oid), length('CREATE OR REPLACE') + 1)
    FROM replaced_routines
    UNION ALL
    SELECT id, 1, 0,
           format('CREATE MATERIALIZED VIEW %s USING %I %s %s AS %s WITH NO DATA', signature,
                  (SELECT amname FROM pg_am WHERE oid = relam),
                  (SELECT 'WITH (' || string_agg(format('%s%s = %L', prefix, option_name, option_value), ', ') || ')'
                   FROM (VALUES ('', reloptions),
                                ('toast.', (SELECT reloptions FROM pg_class WHERE oid = v.reltoastrelid))
                        ) o (prefix, options),
                        pg_options_to_table(options)),
                  (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace),
                  rtrim(pg_get_viewdef(id), ';'))
    FROM views v
    UNION ALL
    SELECT id, 2, 0, format('ALTER %s %s OWNER TO %s', kind, signature, relowner::regrole) FROM objects
    UNION ALL
    SELECT id, 3, 0,
           format('REVOKE ALL ON %s FROM PUBLIC, %s', object,
                  (SELECT string_agg(grantee::regrole::text, ', ' ORDER BY grantee)
                   FROM (TABLE default_grantees UNION SELECT relowner) grantees
                   WHERE grantee <> 0))
    FROM privileges
    WHERE attname IS NULL
    UNION ALL
    SELECT id, 4 + attnum, ordinal, {{template "grant_statement.sql"}}
    FROM privileges,
         aclexplode(nullif(acl, '{}')) WITH ORDINALITY AS a (grantor, grantee, privilege_type, is_grantable, ordinal)
    UNION ALL
    SELECT id, 2, 0, format('COMMENT ON %s %s IS %L', kind, signature, description)
    FROM objects
    JOIN pg_description ON (classoid, objoid, objsubid) = (classid, id, 0)
    UNION ALL
    SELECT attrelid, 2, attnum, format('COMMENT ON COLUMN %s.%I IS %L', signature, attname, description)
    FROM columns
    JOIN pg_description ON (classoid, objoid, objsubid) = ('pg_class'::regclass, attrelid, attnum)
    UNION ALL
    SELECT attrelid, 2, attnum, format('ALTER MATERIALIZED VIEW %s ALTER %I %s', signature, attname, setting)
    FROM columns f,
         LATERAL (SELECT CASE WHEN f.attstattarget IS NOT NULL THEN -1 END AS attstattarget, typstorage AS attstorage,
                         '' AS attcompression, NULL::text[] AS attoptions
                  FROM pg_type
                  WHERE oid = atttypid) s,
         {{template "column_settings.sql"}}
    WHERE differs
),
-- These run after the load, while the successor has its temporary name.
index_steps (id, stage, sql) AS (
    SELECT indexrelid, 1,
           format('SET LOCAL default_tablespace = %L',
                  coalesce((SELECT spcname FROM pg_tablespace WHERE oid = reltablespace), ''))
    FROM indexes
    UNION ALL
    SELECT indexrelid, 2,
           format('%s%s ON %s %s', command, successor_name, view_successor,
                  substr(pg_get_indexdef(indexrelid), length(format('%s%I ON %s ', command, relname, signature)) + 1))
    FROM indexes
    UNION ALL
    SELECT indexrelid, 3, format('ALTER MATERIALIZED VIEW %s CLUSTER ON %s', view_successor, successor_name)
    FROM indexes
    WHERE indisclustered
    UNION ALL
    SELECT indexrelid, 3,
           format('ALTER INDEX %s.%s ALTER %s SET STATISTICS %s', schema, successor_name, attnum, attstattarget)
    FROM indexes
    JOIN pg_attribute ON attrelid = indexrelid
    WHERE attstattarget >= 0
    UNION ALL
    SELECT indexrelid, 3, format('COMMENT ON INDEX %s.%s IS %L', schema, successor_name, description)
    FROM indexes
    JOIN pg_description ON (classoid, objoid) = ('pg_class'::regclass, indexrelid)
)
SELECT id::bigint, kind, schema, name, arguments, successor_name, depth,
       ARRAY(SELECT sql FROM create_steps s WHERE s.id = o.id ORDER BY stage, ordinal, sql) AS statements,
       (SELECT json_build_object(
                   'owner', c.relowner::regrole::text,
                   'version', c.xmin::text,
                   'is_indirect', is_indirect,
                   'can_refresh_concurrently',
                   has_database_privilege(c.relowner, current_database(), 'TEMPORARY')
                   AND EXISTS (SELECT FROM indexes
                               WHERE indrelid = id AND indisunique AND indpred IS NULL AND indexprs IS NULL),
                   'unreadable_tables',
                   ARRAY(SELECT shadow::regclass::text
                         FROM unnest($1, $2::oid[]) pairs (live, shadow)
                         WHERE live = ANY (roots)
                           AND has_any_column_privilege(c.relowner, live, 'SELECT')
                           AND NOT has_table_privilege(c.relowner, shadow, 'SELECT')))
        FROM pg_class c
        WHERE (classid, id) = ('pg_class'::regclass, c.oid) AND relispopulated) AS contents
FROM objects o
UNION ALL
SELECT indexrelid::bigint, 'INDEX', schema, quote_ident(relname), '', successor_name, depth,
       ARRAY(SELECT sql FROM index_steps WHERE id = indexrelid ORDER BY stage, sql), NULL
FROM indexes
ORDER BY depth, kind DESC, id
