/* onesource:shadow_copy_chunk */ INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name") OVERRIDING SYSTEM VALUE
SELECT "id", "customer_id", "customer_name"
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
) expected
WHERE CASE WHEN onesource_problem IS NULL THEN true ELSE set_config('onesource.problem', 'seen', true) <> '' END;

/* onesource:shadow_list_rejected */ SELECT onesource_problem, "id"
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
) expected
WHERE onesource_problem IS NOT NULL;

/* onesource:shadow_apply */ WITH mismatched AS MATERIALIZED (
    SELECT expected.*, onesource_ctid, expected."id" IS DISTINCT FROM NULL AS onesource_is_expected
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
    ) expected
    FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_new" WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])) shadow
           ON (expected."id") = (shadow."id")
    WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text)
       OR onesource_problem IS NOT NULL
),
deleted AS (
    DELETE FROM "public"."orders_new"
    WHERE ctid = ANY (ARRAY(SELECT onesource_ctid FROM mismatched WHERE NOT onesource_is_expected))
),
updated AS (
    UPDATE "public"."orders_new" shadow
    SET ("id", "customer_id", "customer_name") = ROW(mismatched."id", mismatched."customer_id", mismatched."customer_name")
    FROM mismatched
    WHERE shadow.ctid = onesource_ctid AND onesource_is_expected
),
inserted AS (
    INSERT INTO "public"."orders_new" ("id", "customer_id", "customer_name") OVERRIDING SYSTEM VALUE
    SELECT "id", "customer_id", "customer_name"
    FROM mismatched
    WHERE onesource_ctid IS NULL
)
SELECT onesource_problem, "id"
FROM mismatched
WHERE onesource_problem IS NOT NULL;

/* onesource:shadow_delete */ DELETE FROM "public"."orders_new"
WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[]);

/* onesource:expected_changed_keys */ SELECT b."id"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text);

/* onesource:shadow_scan */ SELECT ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text) OR onesource_problem IS NOT NULL,
       onesource_coverage, coalesce(expected."id", shadow."id")
FROM (
SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END AS "customer_name",
       m1.problem AS onesource_problem,
       CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_new" WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])) shadow
       ON (expected."id") = (shadow."id")
WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text) OR onesource_problem IS NOT NULL
   OR onesource_coverage IS NOT NULL;

/* onesource:shadow_compare */ SELECT
    expected."id",
    CASE WHEN num_nulls(expected."id", onesource_ctid) = 0
          AND ((expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint)
         THEN expected."customer_id" END,
    CASE WHEN num_nulls(expected."id", onesource_ctid) = 0
          AND ((expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text)
         THEN expected."customer_name" END,
    shadow."id",
    CASE WHEN num_nulls(expected."id", onesource_ctid) = 0
          AND ((expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint)
         THEN shadow."customer_id" END,
    CASE WHEN num_nulls(expected."id", onesource_ctid) = 0
          AND ((expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text)
         THEN shadow."customer_name" END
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
) expected
FULL JOIN (SELECT *, ctid AS onesource_ctid FROM "public"."orders_new" WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])) shadow
       ON (expected."id") = (shadow."id")
WHERE ((expected."id")::bigint IS DISTINCT FROM (shadow."id")::bigint OR (expected."customer_id")::bigint IS DISTINCT FROM (shadow."customer_id")::bigint OR (expected."customer_name")::text COLLATE "C" IS DISTINCT FROM (shadow."customer_name")::text);
