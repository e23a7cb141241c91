/* onesource:live_scan */ SELECT m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text), CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END, b."id"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND (m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text)
       OR CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END IS NOT NULL);

/* onesource:live_select_stale */ WITH backlog AS MATERIALIZED (
    SELECT min(commit_time) FILTER (WHERE reason = 'master_change') AS master_change_time,
           max(reason) FILTER (WHERE reason IN ('cutover', 'job_edit')) AS resync_reason
    FROM onesource.job_queued_keys
    WHERE target = E''
)
SELECT m1.problem, b.onesource_xmin, b."id",
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN true END,
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN b."customer_name" END,
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END END,
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN NULL::timestamptz END,
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN CASE WHEN greatest(m1.change_time) >= (SELECT master_change_time FROM backlog) THEN 'master_change'
            ELSE coalesce((SELECT resync_reason FROM backlog), $2::text) END END,
       CASE WHEN ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN (m1.c1::text) END
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND (m1.problem IS NOT NULL OR ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text));

/* onesource:live_update_setup */ LOCK "public"."orders" IN ROW EXCLUSIVE MODE;
SELECT txid_current(), (SELECT string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' ORDER BY attnum)
 FROM pg_attribute
 WHERE attrelid = E'"public"."orders"'::regclass AND attnum > 0 AND NOT attisdropped) = E'id 20 -1';
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL onesource.correcting = on;
SET LOCAL lock_timeout = '1ms';
SET LOCAL TimeZone TO DEFAULT;
SET LOCAL row_security TO DEFAULT;
SET LOCAL statement_timeout = 100;

/* onesource:live_update */ UPDATE "public"."orders" b
SET
    "customer_name" = CASE WHEN u.stale1 IS NULL THEN b."customer_name"
        ELSE u.new1::character varying(20) END
FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
     WITH ORDINALITY u (k1, version,
     stale1, old1, new1, effective1,
     reason1, master_key1, ordinal)
WHERE (b."id") = (u.k1::bigint) AND b.xmin::text = u.version
  AND EXISTS (
      SELECT FROM "public"."orders" unlocked
      WHERE (unlocked."id") = (u.k1::bigint)
      FOR NO KEY UPDATE SKIP LOCKED);

SET LOCAL statement_timeout = 0;

SET LOCAL TimeZone = 'GMT';

SET LOCAL lock_timeout = '100ms';

/* onesource:live_record_history */ WITH result AS (
    SELECT u.*, (b."id"::text) AS row_key,
           CASE WHEN u.stale1 IS NOT NULL THEN (b."customer_name")::text COLLATE "C" END
               AS actual1,
           b.xmin::text = u.version AS unchanged,
           CASE WHEN b.xmin::text = u.version THEN false
                WHEN age(b.xmin) = 0 THEN true
                WHEN age(b.xmin) < 0 THEN txid_status(txid_current() - age(b.xmin)) = 'in progress'
                ELSE false END AS written
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[])
     WITH ORDINALITY u (k1, version,
     stale1, old1, new1, effective1,
     reason1, master_key1, ordinal)
    LEFT JOIN "public"."orders" b ON (b."id") = (u.k1::bigint)
),
replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
    SELECT (SELECT clock_timestamp()), v.*, NULL::bigint, NULL::timestamptz
    FROM result, LATERAL (
        VALUES
            (effective1::timestamptz, row_key, E'customer_name', old1, actual1,
             'correction', reason1, E'mdm.customer', master_key1)
    ) v
    WHERE written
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
SELECT ordinal, written, unchanged, actual1
FROM result
WHERE NOT written OR actual1 IS DISTINCT FROM new1;

COMMIT;

/* onesource:live_find_holders */ SELECT expected.key, actual.key
FROM (
    SELECT ("id"::text), lower(customer_name)
    FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END AS "customer_name",
       m1.problem AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
    ) expected_rows
    WHERE true
) expected (key, value1)
JOIN (
    SELECT ("id"::text), lower(customer_name)
    FROM "public"."orders"
    WHERE true
) actual (key, value1) USING (value1)
WHERE expected.key <> actual.key
ORDER BY 1, 2;
