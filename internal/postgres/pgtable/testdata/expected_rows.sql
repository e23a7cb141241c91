SELECT b."id" AS "id",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END AS "customer_name",
       m1.problem AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, true AS onesource_in_scope FROM "public"."orders") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_m5562ec8182
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
WHERE true;
