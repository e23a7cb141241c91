/* onesource:count_rows */ SELECT count(*) FROM "public"."invoice" WHERE true
----
/* onesource:count_rows */ SELECT count(*) FROM "public"."orders" WHERE true
----
/* onesource:count_rows */ SELECT count(*) FROM "public"."orders_old" WHERE true
----
/* onesource:coverage_count */ SELECT count(*), CASE WHEN m1.c1 IS NOT NULL AND m2.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END ||
    CASE WHEN m2.c1 IS NOT NULL THEN 'm' WHEN NOT m1.c1 IS NOT NULL THEN '-' WHEN num_nulls(m1.c2) > 0 THEN 'n' ELSE 'u' END END
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
GROUP BY 2
----
/* onesource:coverage_count */ SELECT count(*), CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
GROUP BY 2
----
/* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_guard() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'BEGIN
    IF current_setting(''onesource.writer'', true) IS DISTINCT FROM ''on'' THEN
        RAISE ''table % is retired, and takes no writes; use %'', TG_TABLE_NAME, TG_ARGV[0]
            USING ERRCODE = ''object_not_in_prerequisite_state'';
    END IF;
    RETURN NULL;
END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_guard()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_guard() FROM '' || grantee;
    END LOOP;
END';
/* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_sync_t1c168adb00() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'BEGIN RETURN NULL; END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_sync_t1c168adb00()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_sync_t1c168adb00() FROM '' || grantee;
    END LOOP;
END';
/* onesource:sync_create_objects */ DROP VIEW IF EXISTS onesource.golden_expected_t1c168adb00;
CREATE TABLE IF NOT EXISTS onesource.golden_sync_status_t1c168adb00 (message text, is_error boolean);
ALTER TABLE onesource.golden_sync_status_t1c168adb00 REPLICA IDENTITY FULL;
DELETE FROM onesource.golden_sync_status_t1c168adb00;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_sync_status_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END';
CREATE TABLE IF NOT EXISTS onesource.golden_key_aliases_t1c168adb00 (table_key text, history_key text, assigned_at timestamptz);
ALTER TABLE onesource.golden_key_aliases_t1c168adb00 REPLICA IDENTITY FULL;
DELETE FROM onesource.golden_key_aliases_t1c168adb00;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_key_aliases_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END';
CREATE INDEX IF NOT EXISTS golden_key_aliases_t1c168adb00_key ON onesource.golden_key_aliases_t1c168adb00 USING hash (table_key);
CREATE VIEW onesource.golden_expected_t1c168adb00 AS
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(N) END AS "customer_name",
       CASE WHEN h2.effective IS NULL OR h2.conversion_error IS NOT NULL THEN b."tax_no"
     ELSE h2.old_value::character varying(8) END AS "tax_no",
       b."amount" AS "amount",
       coalesce(h1.conversion_error, h2.conversion_error) AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1, bool_or(column_name = E'tax_no') AS h2
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text)), N) COLLATE "C" AND row_key = (SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text))
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text)), N) COLLATE "C" AND row_key = (SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text))
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text)), N) COLLATE "C" AND row_key = (SELECT CASE count(*) WHEN 0 THEN (b."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (b."id"::text))
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'tax_no'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h2 AND written IS NOT DISTINCT FROM (b."tax_no")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h2 ON true
WHERE true;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_expected_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END'
----
/* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_guard() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'BEGIN
    IF current_setting(''onesource.writer'', true) IS DISTINCT FROM ''on'' THEN
        RAISE ''table % is retired, and takes no writes; use %'', TG_TABLE_NAME, TG_ARGV[0]
            USING ERRCODE = ''object_not_in_prerequisite_state'';
    END IF;
    RETURN NULL;
END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_guard()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_guard() FROM '' || grantee;
    END LOOP;
END';
/* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_sync_t1c168adb00() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'BEGIN RETURN NULL; END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_sync_t1c168adb00()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_sync_t1c168adb00() FROM '' || grantee;
    END LOOP;
END';
/* onesource:sync_create_objects */ DROP VIEW IF EXISTS onesource.golden_expected_t1c168adb00;
CREATE TABLE IF NOT EXISTS onesource.golden_sync_status_t1c168adb00 (message text, is_error boolean);
ALTER TABLE onesource.golden_sync_status_t1c168adb00 REPLICA IDENTITY FULL;
DELETE FROM onesource.golden_sync_status_t1c168adb00;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_sync_status_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END';
CREATE TABLE IF NOT EXISTS onesource.golden_key_aliases_t1c168adb00 (table_key text, history_key text, assigned_at timestamptz);
ALTER TABLE onesource.golden_key_aliases_t1c168adb00 REPLICA IDENTITY FULL;
DELETE FROM onesource.golden_key_aliases_t1c168adb00;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_key_aliases_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END';
CREATE INDEX IF NOT EXISTS golden_key_aliases_t1c168adb00_key ON onesource.golden_key_aliases_t1c168adb00 USING hash (table_key);
CREATE VIEW onesource.golden_expected_t1c168adb00 AS
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount",
       m1.problem AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true;
DO E'/* onesource:reset_grants */ DECLARE
    target regclass := E''onesource.golden_expected_t1c168adb00'';
    role text;
BEGIN
    FOR role IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = target AND a.grantee <> c.relowner
    LOOP
        EXECUTE format(''REVOKE ALL ON %s FROM %s'', target, role);
    END LOOP;
    FOR role IN
        SELECT DISTINCT a.grantee::regrole::text
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.oid = to_regclass(''onesource.golden_epoch'')
          AND a.grantee NOT IN (0, c.relowner)
          AND a.privilege_type = ''SELECT''
    LOOP
        EXECUTE format(''GRANT SELECT ON %s TO %s'', target, role);
    END LOOP;
END'
----
/* onesource:find_nth_key */ SELECT "id"
FROM "public"."orders"
WHERE true
ORDER BY "id"
OFFSET N LIMIT 1
----
/* onesource:find_nth_key */ SELECT "id"
FROM "public"."orders_old"
WHERE true
ORDER BY "id"
OFFSET N LIMIT 1
----
/* onesource:find_nth_key */ SELECT "year", "number"
FROM "public"."invoice"
WHERE true
ORDER BY "year", "number"
OFFSET N LIMIT 1
----
/* onesource:history_insert_swap */ WITH replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
SELECT timestamptz 'N', NULL::timestamptz, (b."id"::text), v.*, NULL::bigint, NULL::timestamptz
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders_old") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1),
LATERAL (
    VALUES
        (E'customer_name', (b."customer_name")::text COLLATE "C", (CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C",
         'cutover', 'cutover', E'mdm.customer', (m1.c1::text)),
        (E'tax_no', (b."tax_no")::text COLLATE "C", (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C",
         'cutover', 'cutover', E'mdm.customer', (m1.c1::text))
) v
WHERE true
  AND ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text)
  AND (convert_to((b."id"::text), CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name)
           NOT IN (SELECT row_key FROM onesource.golden_rejects WHERE target = E't1c168adb00')
       OR NOT EXISTS (
           SELECT FROM "public"."orders" live
           WHERE (live."id") = (b."id") AND NOT ((live."customer_name")::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (live."tax_no")::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text)))
),
recorded AS (
    INSERT INTO onesource.golden_history (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), E'public.orders', row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO onesource.golden_correction_counts
    SELECT E't1c168adb00', date_part('epoch', clock_timestamp()) * N, pg_backend_pid(),
           column_name, reason, count(*)
    FROM recorded
    GROUP BY column_name, reason
)
SELECT
----
/* onesource:live_correct */ WITH backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM onesource.golden_queued_keys
    WHERE target = E't1c168adb00'
),
stale (
    problem, version, k1,
    old1, new1, effective1, reason1, master_key1,
    old2, new2, effective2, reason2, master_key2
) AS MATERIALIZED (
SELECT m1.problem, b.onesource_xmin, b."id",
       b."customer_name", CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END, NULL::timestamptz,
       CASE WHEN greatest(m1.change_time) >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), $2::text) END, (m1.c1::text),
       b."tax_no", CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END, NULL::timestamptz,
       CASE WHEN greatest(m1.change_time) >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), $2::text) END, (m1.c1::text)
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND (m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text))
),
written AS (
    UPDATE "public"."orders" b
    SET
        "customer_name" = CASE WHEN ((s.old1)::text COLLATE "C" IS DISTINCT FROM (s.new1)::text)
            THEN s.new1 ELSE b."customer_name" END,
        "tax_no" = CASE WHEN ((s.old2)::text COLLATE "C" IS DISTINCT FROM (s.new2)::text)
            THEN s.new2 ELSE b."tax_no" END
    FROM stale s
    WHERE (b."id") = (s.k1) AND b.xmin = s.version AND s.problem IS NULL
      AND (SELECT pg_logical_emit_message(true, 'onesource', $3::text) FROM stale LIMIT 1) IS NOT NULL
    RETURNING (b."id"::text) AS row_key, s.*
),
replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
    SELECT (SELECT clock_timestamp()), *, NULL::bigint, NULL::timestamptz
    FROM (
        SELECT effective1, row_key, E'customer_name',
               (old1)::text COLLATE "C", (new1)::text COLLATE "C",
               'correction', reason1, E'mdm.customer', master_key1
        FROM written
        WHERE ((old1)::text COLLATE "C" IS DISTINCT FROM (new1)::text)
        UNION ALL
        SELECT effective2, row_key, E'tax_no',
               (old2)::text COLLATE "C", (new2)::text COLLATE "C",
               'correction', reason2, E'mdm.customer', master_key2
        FROM written
        WHERE ((old2)::text COLLATE "C" IS DISTINCT FROM (new2)::text)
    ) changed
),
recorded AS (
    INSERT INTO onesource.golden_history (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), E'public.orders', row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO onesource.golden_correction_counts
    SELECT E't1c168adb00', date_part('epoch', clock_timestamp()) * N, pg_backend_pid(),
           column_name, reason, count(*)
    FROM recorded
    GROUP BY column_name, reason
)
SELECT count(*), (SELECT count(*) FROM stale)
FROM written
----
/* onesource:live_record_history */ WITH result AS (
    SELECT u.*, (b."year"::text || ',' || b."number"::text) AS row_key,
           CASE WHEN u.stale1 IS NOT NULL THEN (b."region_name")::text COLLATE "C" END
               AS actual1,
           b.xmin::text = u.version AS unchanged,
           CASE WHEN b.xmin::text = u.version THEN false
                WHEN age(b.xmin) = 0 THEN true
                WHEN age(b.xmin) < 0 THEN txid_status(txid_current() - age(b.xmin)) = 'in progress'
                ELSE false END AS written
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])
     WITH ORDINALITY u (k1, k2, version,
     stale1, old1, new1, effective1,
     reason1, master_key1, ordinal)
    LEFT JOIN "public"."invoice" b ON (b."year", b."number") = (u.k1::integer, u.k2::integer)
),
replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
    SELECT (SELECT clock_timestamp()), v.*, NULL::bigint, NULL::timestamptz
    FROM result, LATERAL (
        VALUES
            (effective1::timestamptz, row_key, E'region_name', old1, actual1,
             'correction', reason1, E'mdm.region', master_key1)
    ) v
    WHERE written
),
recorded AS (
    INSERT INTO onesource.golden_history (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), E'public.invoice', row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO onesource.golden_correction_counts
    SELECT E't52d6e3de4f', date_part('epoch', clock_timestamp()) * N, pg_backend_pid(),
           column_name, reason, count(*)
    FROM recorded
    GROUP BY column_name, reason
)
SELECT ordinal, written, unchanged, actual1
FROM result
WHERE NOT written OR actual1 IS DISTINCT FROM new1
----
/* onesource:live_record_history */ WITH result AS (
    SELECT u.*, (b."year"::text || ',' || b."number"::text) AS row_key,
           CASE WHEN u.stale1 IS NOT NULL THEN (b."region_name")::text COLLATE "C" END
               AS actual1,
           b.xmin::text = u.version AS unchanged,
           CASE WHEN b.xmin::text = u.version THEN false
                WHEN age(b.xmin) = 0 THEN true
                WHEN age(b.xmin) < 0 THEN txid_status(txid_current() - age(b.xmin)) = 'in progress'
                ELSE false END AS written
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])
     WITH ORDINALITY u (k1, k2, version,
     stale1, old1, new1, effective1,
     reason1, master_key1, ordinal)
    LEFT JOIN "public"."invoice" b ON (b."year", b."number") = (u.k1::integer, u.k2::integer)
),
replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
    SELECT (SELECT clock_timestamp()), v.*, NULL::bigint, NULL::timestamptz
    FROM result, LATERAL (
        VALUES
            (effective1::timestamptz, row_key, E'region_name', old1, actual1,
             'rollback', reason1, NULL::text, master_key1)
    ) v
    WHERE written
),
recorded AS (
    INSERT INTO onesource.golden_history (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), E'public.invoice', row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO onesource.golden_correction_counts
    SELECT E't52d6e3de4f', date_part('epoch', clock_timestamp()) * N, pg_backend_pid(),
           column_name, reason, count(*)
    FROM recorded
    GROUP BY column_name, reason
)
SELECT ordinal, written, unchanged, actual1
FROM result
WHERE NOT written OR actual1 IS DISTINCT FROM new1
----
/* onesource:live_scan */ SELECT coalesce(h1.conversion_error, h2.conversion_error) IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(N) END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN h2.effective IS NULL OR h2.conversion_error IS NOT NULL THEN b."tax_no"
     ELSE h2.old_value::character varying(8) END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text), NULL::text, b."id"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1, bool_or(column_name = E'tax_no') AS h2
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND NOT (m1.c2 IS NOT NULL) AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND NOT (m1.c3 IS NOT NULL) AND column_name = E'tax_no'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h2 AND written IS NOT DISTINCT FROM (b."tax_no")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h2 ON true
WHERE true
  AND (coalesce(h1.conversion_error, h2.conversion_error) IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(N) END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN h2.effective IS NULL OR h2.conversion_error IS NOT NULL THEN b."tax_no"
     ELSE h2.old_value::character varying(8) END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text)
       OR NULL::text IS NOT NULL)
----
/* onesource:live_scan */ SELECT coalesce(m1.problem, m2.problem) IS NOT NULL OR ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text), CASE WHEN m1.c1 IS NOT NULL AND m2.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END ||
    CASE WHEN m2.c1 IS NOT NULL THEN 'm' WHEN NOT m1.c1 IS NOT NULL THEN '-' WHEN num_nulls(m1.c2) > 0 THEN 'n' ELSE 'u' END END, b."year", b."number"
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
WHERE true
  AND (coalesce(m1.problem, m2.problem) IS NOT NULL OR ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text)
       OR CASE WHEN m1.c1 IS NOT NULL AND m2.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END ||
    CASE WHEN m2.c1 IS NOT NULL THEN 'm' WHEN NOT m1.c1 IS NOT NULL THEN '-' WHEN num_nulls(m1.c2) > 0 THEN 'n' ELSE 'u' END END IS NOT NULL)
----
/* onesource:live_scan */ SELECT h1.conversion_error IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text), NULL::text, b."year", b."number"
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'region_name') AS h1
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
      AND table_name = E'public.invoice' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
              AND table_name = E'public.invoice' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND NOT (m2.c2 IS NOT NULL) AND column_name = E'region_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."region_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
WHERE true
  AND (h1.conversion_error IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text)
       OR NULL::text IS NOT NULL)
----
/* onesource:live_scan */ SELECT h1.conversion_error IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text), NULL::text, b."year", b."number"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'region_name') AS h1
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
      AND table_name = E'public.invoice' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
              AND table_name = E'public.invoice' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'region_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."region_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
WHERE true
  AND (h1.conversion_error IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text)
       OR NULL::text IS NOT NULL)
----
/* onesource:live_scan */ SELECT m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text), CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END, b."id"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
  AND (m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text)
       OR CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END IS NOT NULL)
----
/* onesource:live_select_stale */ WITH backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM onesource.golden_queued_keys
    WHERE target = E't52d6e3de4f'
)
SELECT coalesce(m1.problem, m2.problem), b.onesource_xmin, b."year", b."number",
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN true END,
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN b."region_name" END,
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END END,
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN NULL::timestamptz END,
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN CASE WHEN greatest(m2.change_time, m1.change_time) >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), $3::text) END END,
       CASE WHEN ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN (m2.c1::text) END
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
WHERE (b."year", b."number") IN (SELECT k1::integer AS k1, k2::integer AS k2
FROM unnest((SELECT $1::text[])::text[], (SELECT $2::text[])::text[]) WITH ORDINALITY AS keys (k1, k2, ordinal))
  AND (coalesce(m1.problem, m2.problem) IS NOT NULL OR ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text))
----
/* onesource:live_select_stale */ WITH backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM onesource.golden_queued_keys
    WHERE target = E't52d6e3de4f'
)
SELECT h1.conversion_error, b.onesource_xmin, b."year", b."number",
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN true END,
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN b."region_name" END,
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END END,
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN h1.effective END,
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN $3::text END,
       CASE WHEN ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) THEN NULL::text END
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'region_name') AS h1
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
      AND table_name = E'public.invoice' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."year"::text || ',' || b."number"::text), N) COLLATE "C" AND row_key = (b."year"::text || ',' || b."number"::text)
              AND table_name = E'public.invoice' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'region_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."region_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
WHERE (b."year", b."number") IN (SELECT k1::integer AS k1, k2::integer AS k2
FROM unnest((SELECT $1::text[])::text[], (SELECT $2::text[])::text[]) WITH ORDINALITY AS keys (k1, k2, ordinal))
  AND (h1.conversion_error IS NOT NULL OR ((CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."region_name"
     ELSE h1.old_value::text END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text))
----
/* onesource:live_update */ UPDATE "public"."invoice" b
SET
    "region_name" = CASE WHEN u.stale1 IS NULL THEN b."region_name"
        ELSE u.new1::text END
FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[])
     WITH ORDINALITY u (k1, k2, version,
     stale1, old1, new1, effective1,
     reason1, master_key1, ordinal)
WHERE (b."year", b."number") = (u.k1::integer, u.k2::integer) AND b.xmin::text = u.version
----
/* onesource:preview_count */ SELECT onesource_coverage,
       count(*),
       count(onesource_problem),
       count(*) FILTER (WHERE onesource_changes AND onesource_problem IS NULL),
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND (("customer_name")::text COLLATE "C" IS DISTINCT FROM (onesource_old1)::text)),
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND (("tax_no")::text COLLATE "C" IS DISTINCT FROM (onesource_old2)::text))
FROM (
SELECT *,
       onesource_rule_problem AS onesource_problem
FROM (
SELECT b."customer_name" AS onesource_old1,
       b."tax_no" AS onesource_old2,
       m1.problem AS onesource_rule_problem,
       ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text) AS onesource_changes,
       CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage,
       b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM pg_temp.mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
) expected
) previewed
GROUP BY onesource_coverage
----
/* onesource:preview_count */ SELECT onesource_coverage,
       count(*),
       count(onesource_problem),
       count(*) FILTER (WHERE onesource_changes AND onesource_problem IS NULL),
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND (("region_name")::text COLLATE "C" IS DISTINCT FROM (onesource_old1)::text))
FROM (
SELECT *,
       onesource_rule_problem AS onesource_problem
FROM (
SELECT b."region_name" AS onesource_old1,
       coalesce(m1.problem, m2.problem) AS onesource_rule_problem,
       ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) AS onesource_changes,
       CASE WHEN m1.c1 IS NOT NULL AND m2.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END ||
    CASE WHEN m2.c1 IS NOT NULL THEN 'm' WHEN NOT m1.c1 IS NOT NULL THEN '-' WHEN num_nulls(m1.c2) > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage,
       b."year" AS "year",
       b."number" AS "number",
       b."customer_id" AS "customer_id",
       CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END AS "region_name"
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM onesource.golden_m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
WHERE true
) expected
) previewed
GROUP BY onesource_coverage
----
/* onesource:preview_count */ SELECT onesource_coverage,
       count(*),
       count(onesource_problem),
       count(*) FILTER (WHERE onesource_changes AND onesource_problem IS NULL),
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND (("region_name")::text COLLATE "C" IS DISTINCT FROM (onesource_old1)::text))
FROM (
SELECT *,
       onesource_rule_problem AS onesource_problem
FROM (
SELECT b."region_name" AS onesource_old1,
       coalesce(m1.problem, m2.problem) AS onesource_rule_problem,
       ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) AS onesource_changes,
       CASE WHEN m1.c1 IS NOT NULL AND m2.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END ||
    CASE WHEN m2.c1 IS NOT NULL THEN 'm' WHEN NOT m1.c1 IS NOT NULL THEN '-' WHEN num_nulls(m1.c2) > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage,
       b."year" AS "year",
       b."number" AS "number",
       b."customer_id" AS "customer_id",
       CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END AS "region_name"
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM pg_temp.ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM pg_temp.m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
WHERE true
) expected
) previewed
GROUP BY onesource_coverage
----
/* onesource:preview_sample_changed */ SELECT ("id"::text), "customer_name", "tax_no", onesource_old1, onesource_old2
FROM (
SELECT *,
       onesource_rule_problem AS onesource_problem
FROM (
SELECT b."customer_name" AS onesource_old1,
       b."tax_no" AS onesource_old2,
       m1.problem AS onesource_rule_problem,
       ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END)::text COLLATE "C" IS DISTINCT FROM (b."tax_no")::text) AS onesource_changes,
       b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM pg_temp.mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
) expected
) previewed
WHERE onesource_changes AND onesource_problem IS NULL
LIMIT 3
----
/* onesource:preview_sample_changed */ SELECT ("year"::text || ',' || "number"::text), "region_name", onesource_old1
FROM (
SELECT *,
       onesource_rule_problem AS onesource_problem
FROM (
SELECT b."region_name" AS onesource_old1,
       coalesce(m1.problem, m2.problem) AS onesource_rule_problem,
       ((CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END)::text COLLATE "C" IS DISTINCT FROM (b."region_name")::text) AS onesource_changes,
       b."year" AS "year",
       b."number" AS "number",
       b."customer_id" AS "customer_id",
       CASE WHEN m2.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::text ELSE b."region_name" END AS "region_name"
FROM (SELECT *, xmin AS onesource_xmin, ((year > N
) IS TRUE
) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM pg_temp.ma577b80ebf
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN (
    SELECT *, NULL::text AS problem
    FROM pg_temp.m9dbcbf9c43
) m2 ON true AND (m1.c2) = (m2.c1)
WHERE true
) expected
) previewed
WHERE onesource_changes AND onesource_problem IS NULL
LIMIT 2
----
/* onesource:rule_expand_keys */ SELECT "id"
FROM "public"."orders"
WHERE ("customer_id") = ANY ($1::bigint[])
----
/* onesource:rule_expand_keys */ SELECT "year", "number"
FROM "public"."invoice"
WHERE ("customer_id") IN (SELECT c1 FROM onesource.golden_ma577b80ebf
WHERE (c2) = ANY ($1::integer[]))
----
/* onesource:shadow_apply */ WITH mismatched AS MATERIALIZED (
    SELECT expected.*, onesource_ctid, expected."id" IS DISTINCT FROM NULL AS onesource_is_expected
    FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(N) END AS "customer_name",
       CASE WHEN h2.effective IS NULL OR h2.conversion_error IS NOT NULL THEN b."tax_no"
     ELSE h2.old_value::character varying(8) END AS "tax_no",
       b."amount" AS "amount",
       coalesce(h1.conversion_error, h2.conversion_error) AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1, bool_or(column_name = E'tax_no') AS h2
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'tax_no'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h2 AND written IS NOT DISTINCT FROM (b."tax_no")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h2 ON true
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
    ) expected
    FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_old" WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])) shadow
           ON (expected."id") = (shadow."id")
    WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer)
       OR onesource_problem IS NOT NULL
),
deleted AS (
    DELETE FROM "public"."orders_old"
    WHERE ctid = ANY (ARRAY(SELECT onesource_ctid FROM mismatched WHERE NOT onesource_is_expected))
),
updated AS (
    UPDATE "public"."orders_old" shadow
    SET ("id", "customer_id", "customer_name", "tax_no", "amount") = ROW(mismatched."id", mismatched."customer_id", mismatched."customer_name", mismatched."tax_no", mismatched."amount")
    FROM mismatched
    WHERE shadow.ctid = onesource_ctid AND onesource_is_expected
),
inserted AS (
    INSERT INTO "public"."orders_old" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE
    SELECT "id", "customer_id", "customer_name", "tax_no", "amount"
    FROM mismatched
    WHERE onesource_ctid IS NULL
)
SELECT onesource_problem, "id"
FROM mismatched
WHERE onesource_problem IS NOT NULL
----
/* onesource:shadow_apply */ WITH mismatched AS MATERIALIZED (
    SELECT expected.*, onesource_ctid, expected."id" IS DISTINCT FROM NULL AS onesource_is_expected
    FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount",
       m1.problem AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
    ) expected
    FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_new" WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])) shadow
           ON (expected."id") = (shadow."id")
    WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer)
       OR onesource_problem IS NOT NULL
),
deleted AS (
    DELETE FROM "public"."orders_new"
    WHERE ctid = ANY (ARRAY(SELECT onesource_ctid FROM mismatched WHERE NOT onesource_is_expected))
),
updated AS (
    UPDATE "public"."orders_new" shadow
    SET ("id", "customer_id", "customer_name", "tax_no", "amount") = ROW(mismatched."id", mismatched."customer_id", mismatched."customer_name", mismatched."tax_no", mismatched."amount")
    FROM mismatched
    WHERE shadow.ctid = onesource_ctid AND onesource_is_expected
),
inserted AS (
    INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE
    SELECT "id", "customer_id", "customer_name", "tax_no", "amount"
    FROM mismatched
    WHERE onesource_ctid IS NULL
)
SELECT onesource_problem, "id"
FROM mismatched
WHERE onesource_problem IS NOT NULL
----
/* onesource:shadow_copy_chunk */ INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE
SELECT "id", "customer_id", "customer_name", "tax_no", "amount"
FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount",
       m1.problem AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
) expected
WHERE CASE WHEN onesource_problem IS NULL THEN true ELSE set_config('onesource.problem', 'seen', true) <> '' END
----
/* onesource:shadow_scan */ SELECT ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer) OR onesource_problem IS NOT NULL,
       onesource_coverage, coalesce(expected."id", shadow."id")
FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(N) END AS "customer_name",
       CASE WHEN h2.effective IS NULL OR h2.conversion_error IS NOT NULL THEN b."tax_no"
     ELSE h2.old_value::character varying(8) END AS "tax_no",
       b."amount" AS "amount",
       coalesce(h1.conversion_error, h2.conversion_error) AS onesource_problem,
       NULL::text AS onesource_coverage
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1, bool_or(column_name = E'tax_no') AS h2
    FROM onesource.golden_history
    WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz 'N'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.golden_history
            WHERE left(row_key, N) COLLATE "C" = left((b."id"::text), N) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz 'N'
              AND true AND column_name = E'tax_no'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h2 AND written IS NOT DISTINCT FROM (b."tax_no")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h2 ON true
WHERE true
) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_old" WHERE true) shadow
       ON (expected."id") = (shadow."id")
WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer) OR onesource_problem IS NOT NULL
   OR onesource_coverage IS NOT NULL
----
/* onesource:shadow_scan */ SELECT ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer) OR onesource_problem IS NOT NULL,
       onesource_coverage, coalesce(expected."id", shadow."id")
FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(N) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m1.c3 IS NOT NULL AND m1.problem IS NULL THEN m1.c3::character varying(8) ELSE b."tax_no" END AS "tax_no",
       b."amount" AS "amount",
       m1.problem AS onesource_problem,
       CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, coalesce(CASE WHEN octet_length(c2::text) > N AND length(c2::text) > N THEN E'column customer_name: the master''s value is too long for character varying(N)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", N) || '"', 'NULL') || E' for customer_name' || ')' END, CASE WHEN octet_length(c3::text) > 8 AND length(c3::text) > 8 THEN E'column tax_no: the master''s value is too long for character varying(8)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c3)::text COLLATE "C", N) || '"', 'NULL') || E' for tax_no' || ')' END) AS problem
    FROM onesource.golden_mb46c674420
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_new" WHERE true) shadow
       ON (expected."id") = (shadow."id")
WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text OR (expected."tax_no")::text COLLATE "C" IS DISTINCT FROM (shadow."tax_no")::text OR (expected."amount")::integer IS DISTINCT FROM (shadow."amount")::integer) OR onesource_problem IS NOT NULL
   OR onesource_coverage IS NOT NULL
----
BEGIN; /* onesource:fence */ SELECT pg_advisory_xact_lock_shared(N, 3);
SELECT 1 / (N)::int FROM onesource.golden_epoch; /* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_sync_t1c168adb00() RETURNS trigger SECURITY DEFINER SET lock_timeout = '50ms' SET TimeZone = E'GMT' SET DateStyle = E'ISO, YMD' SET IntervalStyle = E'postgres' SET extra_float_digits = E'3' SET bytea_output = E'hex' SET standard_conforming_strings = E'on' SET array_nulls = E'on' SET xmloption = E'content' SET row_security = E'off'
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM onesource.golden_sync_status_t1c168adb00 WHERE message = E''N'') THEN
        RAISE ''could not serialize access: table % is being swapped'', TG_TABLE_NAME
            USING ERRCODE = ''serialization_failure'';
    END IF;
    PERFORM set_config(''onesource.writer'', ''on'', true);
    IF TG_OP = ''TRUNCATE'' THEN
        TRUNCATE "public"."orders_new";
        RETURN NULL;
    END IF;
    DELETE FROM "public"."orders_new" shadow WHERE (shadow."id") = (OLD."id");
    DELETE FROM "public"."orders_new" shadow WHERE (shadow."id") = (NEW."id");
    BEGIN
        INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE SELECT "id", "customer_id", "customer_name", "tax_no", "amount" FROM  onesource.golden_expected_t1c168adb00 source
        WHERE ((source."id") = (OLD."id")) OR ((source."id") = (NEW."id"));
    EXCEPTION WHEN integrity_constraint_violation OR data_exception THEN
        -- Only a row that is already listed as rejected is copied with its present values.
        IF NOT EXISTS (SELECT FROM onesource.golden_rejects WHERE target = E''t1c168adb00'' AND row_key = convert_to((NEW."id"::text), CASE getdatabaseencoding() WHEN ''SQL_ASCII'' THEN ''SQL_ASCII'' ELSE ''UTF8'' END::name)) THEN
            RAISE;
        END IF;
        INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE SELECT "id", "customer_id", "customer_name", "tax_no", "amount" FROM  "public"."orders" source
        WHERE ((source."id") = (OLD."id")) OR ((source."id") = (NEW."id"));
    END;
    RETURN NULL;
EXCEPTION
    WHEN serialization_failure THEN
        RAISE;
    WHEN OTHERS THEN
        INSERT INTO onesource.golden_sync_status_t1c168adb00 VALUES (SQLERRM || '' (SQLSTATE '' || SQLSTATE || '')'', true);
        RETURN NULL;
END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_sync_t1c168adb00()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_sync_t1c168adb00() FROM '' || grantee;
    END LOOP;
END';
/* onesource:lock_maintenance */ LOCK "public"."orders" IN SHARE UPDATE EXCLUSIVE MODE
----
BEGIN; /* onesource:fence */ SELECT pg_advisory_xact_lock_shared(N, 3);
SELECT 1 / (N)::int FROM onesource.golden_epoch; /* onesource:create_function */ CREATE OR REPLACE FUNCTION onesource.golden_sync_t1c168adb00() RETURNS trigger SECURITY DEFINER SET lock_timeout = '50ms' SET TimeZone = E'GMT' SET DateStyle = E'ISO, YMD' SET IntervalStyle = E'postgres' SET extra_float_digits = E'3' SET bytea_output = E'hex' SET standard_conforming_strings = E'on' SET array_nulls = E'on' SET xmloption = E'content' SET row_security = E'off'
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS E'#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM onesource.golden_sync_status_t1c168adb00 WHERE message = E''N'') THEN
        RAISE ''could not serialize access: table % is being swapped'', TG_TABLE_NAME
            USING ERRCODE = ''serialization_failure'';
    END IF;
    PERFORM set_config(''onesource.writer'', ''on'', true);
    IF TG_OP = ''TRUNCATE'' THEN
        TRUNCATE "public"."orders_old";
        RETURN NULL;
    END IF;
    -- Row events would reach the history only after the swap, so new and changed keys are tracked here.
    IF TG_OP = ''INSERT'' THEN
        INSERT INTO onesource.golden_key_aliases_t1c168adb00 VALUES ((NEW."id"::text), NULL, clock_timestamp());
    ELSIF TG_OP = ''UPDATE'' AND (OLD."id"::text) <> (NEW."id"::text) THEN
        INSERT INTO onesource.golden_key_aliases_t1c168adb00 VALUES ((NEW."id"::text), (SELECT CASE count(*) WHEN 0 THEN (OLD."id"::text) ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.golden_key_aliases_t1c168adb00
 WHERE table_key = (OLD."id"::text)), clock_timestamp());
    END IF;
    DELETE FROM "public"."orders_old" shadow WHERE (shadow."id") = (OLD."id");
    DELETE FROM "public"."orders_old" shadow WHERE (shadow."id") = (NEW."id");
    BEGIN
        INSERT INTO "public"."orders_old" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE SELECT "id", "customer_id", "customer_name", "tax_no", "amount" FROM  onesource.golden_expected_t1c168adb00 source
        WHERE ((source."id") = (OLD."id")) OR ((source."id") = (NEW."id"));
    EXCEPTION WHEN integrity_constraint_violation OR data_exception THEN
        -- Only a row that is already listed as rejected is copied with its present values.
        IF NOT EXISTS (SELECT FROM onesource.golden_rejects WHERE target = E''t1c168adb00_old'' AND row_key = convert_to((NEW."id"::text), CASE getdatabaseencoding() WHEN ''SQL_ASCII'' THEN ''SQL_ASCII'' ELSE ''UTF8'' END::name)) THEN
            RAISE;
        END IF;
        INSERT INTO "public"."orders_old" ("id", "customer_id", "customer_name", "tax_no", "amount") OVERRIDING SYSTEM VALUE SELECT "id", "customer_id", "customer_name", "tax_no", "amount" FROM  "public"."orders" source
        WHERE ((source."id") = (OLD."id")) OR ((source."id") = (NEW."id"));
    END;
    RETURN NULL;
EXCEPTION
    WHEN serialization_failure THEN
        RAISE;
    WHEN OTHERS THEN
        INSERT INTO onesource.golden_sync_status_t1c168adb00 VALUES (SQLERRM || '' (SQLSTATE '' || SQLSTATE || '')'', true);
        RETURN NULL;
END';
DO E'/* onesource:revoke_function_grants */ DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT DISTINCT coalesce(nullif(a.grantee, 0)::regrole::text, ''PUBLIC'')
        FROM pg_proc p, aclexplode(coalesce(proacl, acldefault(''f'', proowner))) a
        WHERE p.oid = E''onesource.golden_sync_t1c168adb00()''::regprocedure AND a.grantee <> proowner
    LOOP
        EXECUTE E''REVOKE ALL ON FUNCTION onesource.golden_sync_t1c168adb00() FROM '' || grantee;
    END LOOP;
END';
/* onesource:lock_maintenance */ LOCK "public"."orders" IN SHARE UPDATE EXCLUSIVE MODE
----
EXPLAIN (VERBOSE, FORMAT JSON) SELECT ((year > N
) IS TRUE
) FROM "public"."invoice"
