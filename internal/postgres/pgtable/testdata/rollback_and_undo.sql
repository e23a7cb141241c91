SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(20) END AS "customer_name",
       h1.conversion_error AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1
    FROM onesource.job_history
    WHERE left(row_key, 500) COLLATE "C" = left((b."id"::text), 500) COLLATE "C" AND row_key = (b."id"::text)
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz '2024-01-02 03:04:05.000006Z'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.job_history
            WHERE left(row_key, 500) COLLATE "C" = left((b."id"::text), 500) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz '2024-01-02 03:04:05.000006Z'
              AND true AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
WHERE true;

SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN h1.effective IS NULL OR h1.conversion_error IS NOT NULL THEN b."customer_name"
     ELSE h1.old_value::character varying(20) END AS "customer_name",
       h1.conversion_error AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN LATERAL (
    SELECT count(*), bool_or(column_name = E'customer_name') AS h1
    FROM onesource.job_history
    WHERE left(row_key, 500) COLLATE "C" = left((b."id"::text), 500) COLLATE "C" AND row_key = (b."id"::text)
      AND table_name = E'public.orders' AND superseded_at IS NULL AND effective >= timestamptz '2024-01-02 03:04:05.000006Z'
) has_records ON true
LEFT JOIN LATERAL (
    SELECT old_value, effective, conversion_error
    FROM (
        SELECT *, first_value(new_value) OVER back AS written,
               lead(new_value, 1, 'x' || coalesce(old_value, '')) OVER back AS earlier
        FROM (
            SELECT changed_at, effective, conversion_error,
                   coalesce(converted_old, old_value) AS old_value, coalesce(converted_new, new_value) AS new_value
            FROM onesource.job_history
            WHERE left(row_key, 500) COLLATE "C" = left((b."id"::text), 500) COLLATE "C" AND row_key = (b."id"::text)
              AND table_name = E'public.orders' AND superseded_at IS NULL
              AND effective >= timestamptz '2024-01-02 03:04:05.000006Z'
              AND NOT (m1.c2 IS NOT NULL) AND column_name = E'customer_name'
        ) records
        WINDOW back AS (ORDER BY changed_at DESC)
    ) chain
    WHERE has_records.h1 AND written IS NOT DISTINCT FROM (b."customer_name")::text COLLATE "C"
      AND earlier IS DISTINCT FROM old_value
    ORDER BY changed_at DESC
    LIMIT 1
) h1 ON true
WHERE true;

SELECT (SELECT CASE count(*) WHEN 0 THEN '1' ELSE (array_agg(history_key ORDER BY assigned_at DESC))[1] END
 FROM onesource.job_key_aliases
 WHERE table_key = '1');
