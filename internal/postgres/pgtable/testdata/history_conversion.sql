/* onesource:history_rename_table */ UPDATE onesource.job_history
SET table_name = E'public.orders'
WHERE table_name = E'public.sales';

/* onesource:history_rename_columns */ UPDATE onesource.job_history
SET column_name = new_name
FROM (VALUES (E'total', E'amount'))
     renames (old_name, new_name)
WHERE table_name = E'public.orders' AND column_name = old_name;

CREATE FUNCTION pg_temp.onesource_convert_1(text) RETURNS text STRICT LANGUAGE plpgsql AS E'BEGIN
    BEGIN
        SET LOCAL TimeZone TO DEFAULT;
        DECLARE
            converted bigint := $1::text;
        BEGIN
            SET LOCAL TimeZone = ''GMT'';
            RETURN (converted)::text COLLATE "C";
        END;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR cannot_coerce THEN
        NULL;
    END;
    BEGIN
        SET LOCAL TimeZone TO DEFAULT;
        DECLARE
            converted bigint := ($1::text)::bigint;
        BEGIN
            SET LOCAL TimeZone = ''GMT'';
            RETURN (converted)::text COLLATE "C";
        END;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR cannot_coerce THEN
        NULL;
    END;
    RETURN NULL;
END';

/* onesource:history_convert_keys */ WITH former AS MATERIALIZED (
    SELECT row_key AS onesource_key,
           pg_temp.onesource_convert_1(parts[1])::bigint AS "id"
    FROM (
        SELECT DISTINCT row_key
        FROM onesource.job_history
        WHERE table_name = E'public.orders' AND superseded_at IS NULL
    ) keys,
    LATERAL (
        SELECT ARRAY(SELECT regexp_replace(part[1], '\\(.)', '\1', 'g')
                     FROM regexp_matches(row_key || ',', '((?:[^,\\]|\\.)*),', 'g') part)
    ) split (parts)
),
present AS (
    SELECT onesource_key AS old_key,
           CASE WHEN num_nulls(former."id") = 0 THEN (former."id"::text)
                ELSE onesource_key END AS new_key
    FROM former
)
UPDATE onesource.job_history
SET row_key = coalesce(new_key, row_key),
    recorded_key = coalesce(recorded_key, row_key),
    superseded_at = CASE WHEN new_key IS NULL THEN now() END
FROM present
WHERE table_name = E'public.orders' AND superseded_at IS NULL
  AND row_key = old_key AND new_key IS DISTINCT FROM old_key;

DROP FUNCTION pg_temp.onesource_convert_1;

CREATE FUNCTION pg_temp.onesource_convert(text) RETURNS text STRICT LANGUAGE plpgsql AS E'BEGIN
    BEGIN
        SET LOCAL TimeZone TO DEFAULT;
        DECLARE
            converted numeric := $1::text;
        BEGIN
            SET LOCAL TimeZone = ''GMT'';
            RETURN CASE WHEN num_nulls(converted) = 0 THEN concat(converted) END COLLATE "C";
        END;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR cannot_coerce THEN
        NULL;
    END;
    BEGIN
        SET LOCAL TimeZone TO DEFAULT;
        DECLARE
            converted numeric := ($1::text)::numeric;
        BEGIN
            SET LOCAL TimeZone = ''GMT'';
            RETURN CASE WHEN num_nulls(converted) = 0 THEN concat(converted) END COLLATE "C";
        END;
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR cannot_coerce THEN
        NULL;
    END;
    RETURN NULL;
END';

/* onesource:history_convert_values */ WITH converted AS MATERIALIZED (
    SELECT ctid AS record,
           pg_temp.onesource_convert(coalesce(converted_old, old_value)) AS old_text,
           pg_temp.onesource_convert(coalesce(converted_new, new_value)) AS new_text
    FROM onesource.job_history
    WHERE table_name = E'public.orders' AND column_name = E'amount'
)
UPDATE onesource.job_history
SET converted_old = coalesce(old_text, converted_old),
    converted_new = coalesce(new_text, converted_new),
    conversion_error = CASE
        WHEN strpos(conversion_error, E'was retyped with an expression') > 0 THEN conversion_error
        WHEN old_text IS NULL AND old_value IS NOT NULL
        THEN format('column %s: the original value %L does not fit %s',
                    column_name, left(old_value, 100), E'numeric')
    END
FROM converted
WHERE ctid = record
  AND (conversion_error IS NOT NULL
       OR (old_text, new_text)
          IS DISTINCT FROM (coalesce(converted_old, old_value), coalesce(converted_new, new_value)));

DROP FUNCTION pg_temp.onesource_convert;

/* onesource:history_check_values */ WITH newest AS MATERIALIZED (
    SELECT records.record, records.row_key AS key, records.written,
           CASE WHEN num_nulls(b."amount") = 0 THEN concat(b."amount") END COLLATE "C" AS actual
    FROM (
        SELECT DISTINCT ON (row_key) ctid AS record, row_key, coalesce(converted_new, new_value) AS written
        FROM onesource.job_history
        WHERE table_name = E'public.orders' AND column_name = E'amount' AND superseded_at IS NULL
        ORDER BY row_key, changed_at DESC
    ) records
    JOIN "public"."orders" b ON (b."id"::text) = records.row_key
    WHERE records.written IS NOT NULL AND b."amount" IS NOT NULL
)
UPDATE onesource.job_history
SET converted_new = CASE WHEN ctid = record THEN actual ELSE converted_new END,
    conversion_error = format('column %s was retyped with an expression, which cannot be applied to the original value %L',
                              column_name, left(old_value, 100))
FROM newest
WHERE table_name = E'public.orders' AND column_name = E'amount'
  AND row_key = newest.key AND superseded_at IS NULL
  AND (SELECT count(*) >= 1 AND NOT bool_or(written = actual) FROM newest);
