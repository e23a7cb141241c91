/* onesource:preview_count */ SELECT onesource_coverage,
       count(*),
       count(onesource_problem),
       count(*) FILTER (WHERE onesource_changes AND onesource_problem IS NULL),
       count(*) FILTER (WHERE onesource_problem IS NULL
                          AND (("customer_name")::text COLLATE "C" IS DISTINCT FROM (onesource_old1)::text))
FROM (
SELECT *,
       coalesce(onesource_rule_problem,
                CASE WHEN onesource_changes THEN coalesce(NULL) || onesource_details END)
           AS onesource_problem
FROM (
SELECT b."customer_name" AS onesource_old1,
       m1.problem AS onesource_rule_problem,
       ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) AS onesource_changes,
       coalesce(' (' || nullif(array_to_string(ARRAY[CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN CASE WHEN ((m1.c2::character varying(20))::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN E'mdm.customer row ' || (m1.c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((m1.c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' END END], '; '), '') || ')', '') AS onesource_details,
       CASE WHEN m1.c1 IS NOT NULL THEN NULL ELSE
    CASE WHEN m1.c1 IS NOT NULL THEN 'm' WHEN NOT b.onesource_in_scope THEN '-' WHEN num_nulls(b."customer_id") > 0 THEN 'n' ELSE 'u' END END AS onesource_coverage,
       b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END AS "customer_name"
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true
) expected
) previewed
GROUP BY onesource_coverage;

/* onesource:expected_count_changes */ SELECT count(*) FILTER (WHERE m1.problem IS NULL AND ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text)),
       count(m1.problem),
       count(*) FILTER (WHERE m1.problem IS NULL AND ((CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text))
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1);
