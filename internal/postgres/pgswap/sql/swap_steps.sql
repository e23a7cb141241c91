{{- /*
Generates the statements that move everything but rows, indexes and valid CHECK constraints from the live table to
the shadow table.

  $1  OID of the live table
  $2  OID of the shadow table
  $3  the state schema, whose triggers and views do not move

Steps run in the order of (stage, ordinal). Go adds stages 1, 20, 21, 40, 45, 70 and 80.

   1     drop the sync trigger and the shadow table's guard trigger
  10-16  detach from the live table, under the original names
  20-21  retire the materialized views and routines that have successors
  40     give the shadow table the live table's name, so that each definition binds to it unchanged
  45     give the successors their originals' names
  50-60  attach to the shadow table
  70     assign the final names
  80     add the guard trigger to the retired table
  90     after the commit
*/ -}}
WITH RECURSIVE {{template "replaced_objects.sql" "ARRAY[$1::oid]"}},
live AS (
    SELECT oid::regclass::text AS name, * FROM pg_class WHERE oid = $1::oid
),
shadow AS (
    SELECT oid::regclass::text AS name, * FROM pg_class WHERE oid = $2::oid
),
dependants AS (
    SELECT classid, objid FROM pg_depend WHERE (refclassid, refobjid) IN (TABLE replaced)
),
attributes AS (
    SELECT u.*, s.attnum AS shadow_attnum, s.attidentity AS shadow_identity
    FROM pg_attribute u
    JOIN pg_attribute s ON (s.attrelid, s.attname) = ($2, u.attname)
    WHERE u.attrelid = $1 AND u.attnum > 0 AND NOT u.attisdropped
),
indexes AS (
    {{.IndexQuery}}
),
-- Foreign keys in both directions, and the CHECK and NOT NULL constraints that are NOT VALID.
moved_constraints AS (
    SELECT oid, conrelid::regclass AS relation, conname, convalidated, pg_get_constraintdef(oid) AS definition
    FROM pg_constraint
    WHERE conparentid = 0
      AND ((contype = 'f' AND $1 IN (conrelid, confrelid))
           OR (contype IN ('c', 'n') AND conrelid = $1 AND NOT convalidated))
),
triggers AS (
    SELECT t.*
    FROM pg_trigger t
    JOIN pg_proc p ON p.oid = tgfoid
    WHERE tgrelid = $1 AND NOT tgisinternal AND pronamespace <> $3::regnamespace
),
rules AS (
    SELECT r.*, c.reloptions
    FROM pg_rewrite r
    JOIN pg_class c ON c.oid = ev_class
    WHERE (ev_class = $1 OR ('pg_rewrite'::regclass, r.oid) IN (TABLE dependants))
      AND relnamespace <> $3::regnamespace
      AND relkind <> 'm'
),
policies AS (
    SELECT * FROM pg_policy WHERE polrelid = $1 OR ('pg_policy'::regclass, oid) IN (TABLE dependants)
),
statistics AS (
    SELECT format('%s.%I', stxnamespace::regnamespace, stxname) AS name, *
    FROM pg_statistic_ext
    WHERE ('pg_class'::regclass, stxrelid) IN (TABLE replaced)
),
sequences AS (
    SELECT c.oid::regclass::text AS name, c.relname, c.relnamespace, c.relacl, s.*, d.deptype, f.attname, f.attidentity
    FROM pg_depend d
    JOIN pg_sequence s ON s.seqrelid = d.objid
    JOIN pg_class c ON c.oid = s.seqrelid
    JOIN attributes f ON f.attnum = d.refobjsubid
    WHERE (d.classid, d.refclassid, d.refobjid) = ('pg_class'::regclass, 'pg_class'::regclass, $1)
),
identities AS (
    SELECT *, format('onesource_retired_%s', seqrelid) AS retired FROM sequences WHERE deptype = 'i'
),
privileges AS (
    SELECT 'TABLE ' || name AS object, NULL::name AS attname, relacl AS acl FROM live
    UNION ALL
    SELECT 'TABLE ' || name, attname, attacl FROM live, attributes
    UNION ALL
    SELECT 'SEQUENCE ' || name, NULL, relacl FROM identities
),
comments AS (
    SELECT 'TABLE ' || name AS object, obj_description($1, 'pg_class') AS text FROM live
    UNION ALL
    SELECT format('COLUMN %s.%I', name, attname), col_description($1, attnum) FROM live, attributes
    UNION ALL
    SELECT format('INDEX %s.%I', schema, name), obj_description(indexrelid, 'pg_class') FROM indexes
    UNION ALL
    SELECT 'SEQUENCE ' || name, obj_description(seqrelid, 'pg_class') FROM identities
    UNION ALL
    SELECT 'STATISTICS ' || name, obj_description(oid, 'pg_statistic_ext') FROM statistics
    UNION ALL
    SELECT format('CONSTRAINT %I ON %s', conname, conrelid::regclass), obj_description(oid, 'pg_constraint')
    FROM pg_constraint
    WHERE (conrelid = $1 AND conparentid = 0 AND (contype <> 'n' OR obj_description(oid, 'pg_constraint') IS NOT NULL))
       OR oid IN (SELECT oid FROM moved_constraints)
    UNION ALL
    SELECT format('TRIGGER %I ON %s', tgname, tgrelid::regclass), obj_description(oid, 'pg_trigger') FROM triggers
    UNION ALL
    SELECT format('RULE %I ON %s', rulename, ev_class::regclass), obj_description(oid, 'pg_rewrite')
    FROM rules
    WHERE ev_class = $1
    UNION ALL
    SELECT format('POLICY %I ON %s', polname, polrelid::regclass), obj_description(oid, 'pg_policy') FROM policies
),
firing_modes (state, clause) AS (
    VALUES ('D', 'DISABLE'), ('R', 'ENABLE REPLICA'), ('A', 'ENABLE ALWAYS')
),
publications AS (
    SELECT pubname, r.*,
           (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
            FROM attributes
            WHERE to_jsonb(r) -> 'prattrs' @> to_jsonb(attnum::text)
               OR to_jsonb(r) -> 'prattrs' @> to_jsonb(attnum)) AS column_list
    FROM pg_publication_rel r
    JOIN pg_publication p ON p.oid = prpubid
    WHERE prrelid = $1
)

-- Detach from the live table, and clear what the shadow table kept from an earlier swap.
SELECT 10 AS stage, 0 AS ordinal, format('ALTER TABLE %s DROP CONSTRAINT %I', relation, conname) AS sql
FROM moved_constraints
UNION ALL
SELECT 11, 0, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM triggers
UNION ALL
SELECT 11, 0, format('DROP RULE %I ON %s', rulename, ev_class::regclass) FROM rules WHERE ev_class = $1
UNION ALL
SELECT 11, 0, format('DROP POLICY %I ON %s', polname, polrelid::regclass) FROM policies
UNION ALL
SELECT 11, 0, 'DROP STATISTICS ' || name FROM statistics
UNION ALL
SELECT 11, 0, format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, name) FROM publications, live
UNION ALL
SELECT 11, 0, format('ALTER TABLE %s ALTER %I DROP DEFAULT', name, attname)
FROM live, attributes
WHERE atthasdef AND attgenerated = ''
UNION ALL
SELECT 11, 0, format('ALTER TABLE %s ALTER %I DROP IDENTITY', name, attname)
FROM shadow, attributes
WHERE shadow_identity <> ''
UNION ALL
SELECT 11, 0, format('ALTER TABLE %s ALTER %I SET GENERATED BY DEFAULT', name, attname)
FROM live, attributes
WHERE attidentity = 'a'
UNION ALL
SELECT 12, 0, format('ALTER TABLE %s OWNER TO %s', shadow.name, live.relowner::regrole) FROM live, shadow
UNION ALL
-- A retired table with row-level security loses its grants: without policies it would return no rows and no error.
SELECT DISTINCT 13, 0,
       format('REVOKE ALL ON %s FROM %s CASCADE', c.oid::regclass,
              coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
FROM pg_class c
JOIN pg_attribute ON attrelid = c.oid,
     aclexplode(nullif(coalesce(relacl, '{}') || coalesce(attacl, '{}'), '{}'))
WHERE (c.oid = $2 OR (c.oid = $1 AND relrowsecurity)) AND grantee <> relowner
UNION ALL
SELECT 14, 0, format('ALTER SEQUENCE %s OWNED BY %s.%I', sequences.name, shadow.name, attname)
FROM sequences, shadow
WHERE deptype = 'a'
UNION ALL
SELECT 14, 0, format('ALTER SEQUENCE %s RENAME TO %I', name, retired) FROM identities
UNION ALL
SELECT 15, step, format('ALTER INDEX %s.%I RENAME TO %I', schema, old, new)
FROM indexes,
     LATERAL (VALUES (1, name, 'onesource_swap_' || indexrelid),
                     (2, twin, name),
                     (3, 'onesource_swap_' || indexrelid, twin)) renames (step, old, new)
UNION ALL
SELECT 16, 0, format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', s.conrelid::regclass, s.conname, u.conname)
FROM attributes, pg_constraint u, pg_constraint s
WHERE (u.conrelid, u.contype, u.conkey[1]) = ($1, 'n', attnum)
  AND (s.conrelid, s.contype, s.conkey[1]) = ($2, 'n', shadow_attnum)
  AND s.conname <> u.conname

-- Attach to the shadow table: defaults and identities.
UNION ALL
SELECT 50, 0, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, attname, pg_get_expr(adbin, adrelid))
FROM live, attributes
JOIN pg_attrdef ON (adrelid, adnum) = ($1, attnum)
WHERE attgenerated = ''
UNION ALL
SELECT 50, 0,
       format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY '
              '(SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s)',
              live.name, attname, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, identities.name,
              seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN 'CYCLE' END)
FROM live, identities
UNION ALL
-- A nextval that the swap blocks still uses the retired sequence, which keeps 1,000 values that the new one skips.
SELECT 51, 0, format('DO %L', format($$
    DECLARE boundary bigint;
    BEGIN
        SELECT least(greatest(last_value + 1000 * %3$s::numeric, %4$s), %5$s) INTO boundary FROM %1$s;
        PERFORM setval(%2$L, boundary);
        EXECUTE format(%6$L, boundary);
    END$$,
    format('%s.%I', relnamespace::regnamespace, retired), name, seqincrement, seqmin, seqmax,
    format('ALTER SEQUENCE %s.%I NO CYCLE START %%1$s %s %%1$s',
           replace(relnamespace::regnamespace::text, '%', '%%'), retired,
           CASE WHEN seqincrement > 0 THEN 'MAXVALUE' ELSE 'MINVALUE' END)))
FROM identities
UNION ALL
-- The new sequence must not keep the grants of ALTER DEFAULT PRIVILEGES.
SELECT 51, 0, format('DO %L', format($$
    DECLARE grantee text;
    BEGIN
        FOR grantee IN
            SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC')
            FROM pg_class, aclexplode(relacl) a
            WHERE oid = %L::regclass AND a.grantee <> relowner
        LOOP EXECUTE %L || grantee; END LOOP;
    END$$,
    name, format('REVOKE ALL ON SEQUENCE %s FROM ', name)))
FROM identities

-- Constraints, triggers, views, rules, functions and policies.
UNION ALL
SELECT 52, 0,
       format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', relation, conname, definition,
              CASE WHEN convalidated THEN 'NOT VALID' END)
FROM moved_constraints
UNION ALL
SELECT 52, 0, pg_get_triggerdef(oid) FROM triggers
UNION ALL
SELECT 53, 0, format('ALTER TABLE %s %s TRIGGER %I', tgrelid::regclass, clause, tgname)
FROM triggers
JOIN firing_modes ON state = tgenabled::text
UNION ALL
SELECT 54, 0,
       CASE rulename
           WHEN '_RETURN' THEN format('CREATE OR REPLACE VIEW %s %s AS %s', ev_class::regclass,
                                      'WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(ev_class))
           ELSE 'CREATE OR REPLACE' || substr(pg_get_ruledef(oid), length('CREATE') + 1)
       END
FROM rules
UNION ALL
SELECT 55, 0, format('ALTER TABLE %s %s RULE %I', ev_class::regclass, clause, rulename)
FROM rules
JOIN firing_modes ON state = ev_enabled::text
UNION ALL
SELECT 54, 0, pg_get_functiondef(oid)
FROM pg_proc
WHERE ('pg_proc'::regclass, oid) IN (TABLE dependants EXCEPT TABLE replaced)
UNION ALL
SELECT 54, 0,
       format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', polname, polrelid::regclass,
              CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
              CASE polcmd
                  WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL'
              END,
              (SELECT string_agg(coalesce(nullif(role, 0)::regrole::text, 'PUBLIC'), ', ') FROM unnest(polroles) role),
              'USING (' || pg_get_expr(polqual, polrelid) || ')',
              'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
FROM policies
UNION ALL
SELECT 54, 0,
       format('ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY', name,
              CASE WHEN relrowsecurity THEN 'ENABLE' ELSE 'DISABLE' END,
              CASE WHEN relforcerowsecurity THEN 'FORCE' ELSE 'NO FORCE' END)
FROM live

-- Extended statistics, publications and index settings.
UNION ALL
SELECT 54, 0, pg_get_statisticsobjdef(oid) FROM statistics
UNION ALL
SELECT 55, 0, format('ALTER STATISTICS %s OWNER TO %s', name, stxowner::regrole) FROM statistics
UNION ALL
SELECT 55, 0, format('ALTER STATISTICS %s SET STATISTICS %s', name, to_jsonb(s) ->> 'stxstattarget')
FROM statistics s
WHERE to_jsonb(s) ->> 'stxstattarget' <> '-1'
UNION ALL
SELECT 54, 0,
       format('ALTER PUBLICATION %I ADD TABLE ONLY %s %s %s', pubname, name, '(' || column_list || ')',
              'WHERE (' || {{if .HasRowFilters}}pg_get_expr(prqual, prrelid){{else}}NULL{{end}} || ')')
FROM publications, live
WHERE NOT EXISTS (SELECT FROM pg_publication_rel other
                  WHERE (other.prpubid, other.prrelid) = (publications.prpubid, $2))
UNION ALL
SELECT 54, 0, format('ALTER TABLE %s CLUSTER ON %I', indrelid::regclass, name) FROM indexes WHERE indisclustered
UNION ALL
SELECT 54, 0, format('ALTER INDEX %s.%I ALTER %s SET STATISTICS %s', schema, name, attnum, attstattarget)
FROM indexes
JOIN pg_attribute ON attrelid = indexrelid
WHERE attstattarget >= 0

-- Storage parameters: stage 55 resets the shadow table's own, and stage 56 sets the live table's.
UNION ALL
SELECT 55 + (c.oid = $1)::int, ordinal::int,
       format(CASE c.oid WHEN $1 THEN 'ALTER TABLE %s SET (%s%s = %L)' ELSE 'ALTER TABLE %s RESET (%s%s)' END,
              live.name, prefix, option_name, option_value)
FROM live, pg_class c,
     LATERAL (VALUES ('', c.reloptions),
                     ('toast.', (SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid))) o (prefix, options),
     pg_options_to_table(options) WITH ORDINALITY AS t (option_name, option_value, ordinal)
WHERE c.oid IN ($1, $2)
UNION ALL
SELECT 56, 0, format('ALTER TABLE %s ALTER %I %s', name, f.attname, setting)
FROM live, attributes f
JOIN pg_attribute s ON (s.attrelid, s.attnum) = ($2, f.shadow_attnum),
     {{template "column_settings.sql"}}
WHERE differs

-- Privileges and comments. Each grant is repeated by its original grantor, in the original order.
UNION ALL
SELECT 57, 0, format('REVOKE ALL ON %s FROM %s', object, relowner::regrole)
FROM privileges, live
WHERE attname IS NULL AND acl IS NOT NULL
UNION ALL
SELECT 58 + (grantor <> relowner)::int, ordinal::int,
       {{template "grant_statement.sql"}}
FROM live, privileges,
     aclexplode(nullif(acl, '{}')) WITH ORDINALITY AS a (grantor, grantee, privilege_type, is_grantable, ordinal)
UNION ALL
SELECT 60, 0, format('COMMENT ON %s IS %L', object, text)
FROM comments
WHERE text IS NOT NULL OR EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = ('pg_class'::regclass, $2))

-- After the commit.
UNION ALL
SELECT 90, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', relation, conname)
FROM moved_constraints
WHERE convalidated
UNION ALL
SELECT DISTINCT 90, 1, 'ANALYZE ' || stxrelid::regclass FROM statistics
