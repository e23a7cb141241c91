/* onesource:history_insert_swap */ WITH replaced (changed_at, effective, row_key, name, old, new, kind, reason, master, master_key, transaction_id, superseded_at) AS (
SELECT timestamptz '2024-01-02 03:04:05.000006Z', NULL::timestamptz, (b."id"::text), v.*, NULL::bigint, NULL::timestamptz
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders_old") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1),
LATERAL (
    VALUES
        (E'customer_name', (b."customer_name")::text COLLATE "C", (CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C",
         'cutover', 'cutover', E'mdm.customer', (m1.c1::text))
) v
WHERE true
  AND ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text)
  AND (convert_to((b."id"::text), CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name)
           NOT IN (SELECT row_key FROM onesource.job_rejects WHERE target = E't1')
       OR NOT EXISTS (
           SELECT FROM "public"."orders" live
           WHERE (live."id") = (b."id") AND NOT ((live."customer_name")::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text)))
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
SELECT;

/* onesource:history_delete_swap */ DELETE FROM onesource.job_history
WHERE changed_at = timestamptz '2024-01-02 03:04:05.000006Z' AND table_name = E'public.orders';

/* onesource:history_update_groups */ UPDATE onesource.job_history
SET row_key = new_key,
    recorded_key = nullif(coalesce(recorded_key, row_key), new_key),
    moved_at = timestamptz 'epoch' + since * interval '1 microsecond',
    moved_ordinal = ordinal,
    superseded_at = timestamptz 'epoch' + nullif(superseded, 0) * interval '1 microsecond'
FROM unnest($1::text[], $2::timestamptz[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[])
     AS modified (stored_key, stored_at, new_key, since, ordinal, superseded)
WHERE left(row_key, 500) COLLATE "C" = left(stored_key, 500) COLLATE "C" AND row_key = stored_key
  AND table_name = E'public.orders' AND superseded_at IS NULL AND changed_at = stored_at;

/* onesource:history_delete */ DELETE FROM onesource.job_history
WHERE table_name = E'public.orders'
  AND changed_at < timestamptz '2024-01-02 03:04:05.000006Z';
