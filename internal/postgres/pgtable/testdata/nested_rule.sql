/* onesource:expected_read */ SELECT "year", "number", "customer_id", "customer_name", "zone", (upper(customer_name))::text
FROM (
SELECT b."year" AS "year",
       b."number" AS "number",
       b."customer_id" AS "customer_id",
       CASE WHEN checked.violation IS NULL THEN CASE WHEN m1.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END ELSE b."customer_name" END AS "customer_name",
       CASE WHEN checked.violation IS NULL THEN CASE WHEN m2.c1 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::smallint ELSE b."zone" END ELSE b."zone" END AS "zone",
       b."label" AS "label",
       coalesce(coalesce(m1.problem, m2.problem), checked.violation) AS onesource_problem
FROM (SELECT *, xmin AS onesource_xmin, (year > 2000) AS onesource_in_scope FROM "public"."invoice") b
LEFT JOIN (
    SELECT *, CASE WHEN octet_length(c2::text) > 20 AND length(c2::text) > 20 THEN E'column customer_name: the master''s value is too long for character varying(20)' || ' (' || E'mdm.customer row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' || ')' END AS problem
    FROM onesource.job_mb5955e572a
) m1 ON b.onesource_in_scope AND (b."customer_id") = (m1.c1)
LEFT JOIN LATERAL (
    SELECT *, CASE WHEN count(*) OVER () > 1 THEN (
                       SELECT E'several rows of mdm.region match' || ' (' || left(concat(
                           'match value ', min((replace(replace(concat(other.c3) COLLATE "default", '\', '\\'), ',', '\,'))), ', keys ',
                           string_agg((other.c1::text), '; ' ORDER BY (other.c1::text) COLLATE "C")), 400) || ')'
                       FROM onesource.job_m72aefdc94e other
                       WHERE (other.c3) = (m.c3))
                   ELSE coalesce(CASE WHEN c2 IS NULL THEN E'column zone: the master''s NULL breaks NOT NULL' || ' (' || E'mdm.region row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for zone' || ')' END, CASE WHEN true OR c2 IS NOT NULL THEN E'column zone: ' || onesource.job_fit_09fa880a06(c2) || ' (' || E'mdm.region row ' || (c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for zone' || ')' END) END AS problem
    FROM onesource.job_m72aefdc94e m
    WHERE true AND (m1.c3) = (m.c3)
    LIMIT 1
) m2 ON true
LEFT JOIN LATERAL (
    SELECT CASE
        WHEN NOT ((zone > 0))
        THEN E'the corrected row would break check constraint zone_positive' || coalesce(' (' || nullif(array_to_string(ARRAY[CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN CASE WHEN ((m1.c2::character varying(20))::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN E'mdm.customer row ' || (m1.c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((m1.c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' END END, CASE WHEN m2.c1 IS NOT NULL AND m2.problem IS NULL THEN CASE WHEN ((m2.c2::smallint)::smallint IS DISTINCT FROM (b."zone")::smallint) THEN E'mdm.region row ' || (m2.c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((m2.c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for zone' END END], '; '), '') || ')', '')
        WHEN candidate.zone IS NOT NULL AND NOT EXISTS (
            SELECT FROM public.zones referenced
            WHERE referenced.id = candidate.zone
        )
        THEN E'the corrected row would break foreign key zone_exists' || coalesce(' (' || nullif(array_to_string(ARRAY[CASE WHEN m1.c2 IS NOT NULL AND m1.problem IS NULL THEN CASE WHEN ((m1.c2::character varying(20))::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text) THEN E'mdm.customer row ' || (m1.c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((m1.c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for customer_name' END END, CASE WHEN m2.c1 IS NOT NULL AND m2.problem IS NULL THEN CASE WHEN ((m2.c2::smallint)::smallint IS DISTINCT FROM (b."zone")::smallint) THEN E'mdm.region row ' || (m2.c1::text) COLLATE "C" || ' has ' || coalesce('"' || left((m2.c2)::text COLLATE "C", 200) || '"', 'NULL') || E' for zone' END END], '; '), '') || ')', '')
    END AS violation
    FROM (SELECT b."year" AS "year",
       b."number" AS "number",
       b."customer_id" AS "customer_id",
       CASE WHEN m1.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END AS "customer_name",
       CASE WHEN m2.c1 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::smallint ELSE b."zone" END AS "zone",
       b."label" AS "label") candidate
    WHERE ((CASE WHEN m1.c2 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m1.c2::character varying(20) ELSE b."customer_name" END)::text COLLATE "C" IS DISTINCT FROM (b."customer_name")::text OR (CASE WHEN m2.c1 IS NOT NULL AND coalesce(m1.problem, m2.problem) IS NULL THEN m2.c2::smallint ELSE b."zone" END)::smallint IS DISTINCT FROM (b."zone")::smallint)
    OFFSET 0
) checked ON true
WHERE (b."year", b."number") IN (SELECT k1::integer AS k1, k2::text AS k2
FROM unnest((SELECT $1::text[])::text[], (SELECT $2::text[])::text[]) WITH ORDINALITY AS keys (k1, k2, ordinal))
) expected;

/* onesource:rule_expand_keys */ SELECT "year", "number"
FROM "public"."invoice"
WHERE ("customer_id") IN (SELECT c1 FROM onesource.job_mb5955e572a
WHERE (c3) = ANY ($1::text[]));

BEGIN
    DECLARE
        assigned smallint := $1;
    BEGIN
        RETURN NULL;
    END;
EXCEPTION WHEN data_exception OR integrity_constraint_violation THEN
    RETURN SQLERRM;
END;
