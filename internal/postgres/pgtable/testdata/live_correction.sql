/* onesource:live_correct_setup */ LOCK "public"."orders" IN ROW EXCLUSIVE MODE;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL onesource.correcting = on;
SET LOCAL lock_timeout = '10ms';
SET LOCAL plan_cache_mode = force_generic_plan;
SET LOCAL enable_seqscan = off;
SELECT set_config(
    'statement_timeout',
    least(ceil(extract(epoch FROM current_setting('deadlock_timeout')::interval) * 500), 100)::text,
    true);
SELECT (WITH RECURSIVE tree (id) AS (
    SELECT 16384::oid
    UNION
    SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id
)
SELECT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = 16384)
    OR EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = ANY (ARRAY(TABLE tree)) AND tgtype & 16 <> 0
          AND tgfoid::regproc::text !~ '^"RI_FKey_(check|noaction|restrict)_upd"$'
          AND tgfoid::regproc::text !~ '^onesource[.].*_on_write_t[0-9a-f]{10}$')
),
       (SELECT string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' ORDER BY attnum)
 FROM pg_attribute
 WHERE attrelid = E'"public"."orders"'::regclass AND attnum > 0 AND NOT attisdropped) = E'id 20 -1';

/* onesource:live_correct */ WITH backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM onesource.job_queued_keys
    WHERE target = E''
),
stale (
    problem, version, k1,
    old1, new1, effective1, reason1, master_key1
) AS MATERIALIZED (
SELECT m1.problem, b.onesource_xmin, b."id",
       b."customer_name", CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END, NULL::timestamptz,
       CASE WHEN greatest(m1.change_time) >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), $2::text) END, (m1.c1::text)
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND (m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text))
),
written AS (
    UPDATE "public"."orders" b
    SET
        "customer_name" = CASE WHEN ((s.old1)::text COLLATE "C" IS DISTINCT FROM (s.new1)::text)
            THEN s.new1 ELSE b."customer_name" END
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
    ) changed
),
recorded AS (
    INSERT INTO onesource.job_history (
        changed_at, effective, table_name, row_key, column_name, old_value, new_value, kind,
        reason, master, master_key, transaction_id, superseded_at)
    SELECT changed_at, coalesce(effective, changed_at), E'public.orders', row_key, name, old, new, kind,
           reason, master, master_key, transaction_id, superseded_at
    FROM replaced
    WHERE old IS DISTINCT FROM new COLLATE "C"
    RETURNING column_name, reason
),
counted AS (
    INSERT INTO onesource.job_correction_counts
    SELECT E'', date_part('epoch', clock_timestamp()) * 1000000, pg_backend_pid(),
           column_name, reason, count(*)
    FROM recorded
    GROUP BY column_name, reason
)
SELECT count(*), (SELECT count(*) FROM stale)
FROM written;
