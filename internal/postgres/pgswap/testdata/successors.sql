/* onesource:lock_maintenance */ LOCK "public"."orders_new", "public"."orders" IN SHARE UPDATE EXCLUSIVE MODE;

/* onesource:successors_settings */ SET LOCAL search_path = pg_catalog, pg_temp;
SET LOCAL check_function_bodies = off;
SET LOCAL default_tablespace = '';
/* onesource:set_timeouts */ SET LOCAL lock_timeout = 10;
SET LOCAL statement_timeout = 400;
SET LOCAL idle_in_transaction_session_timeout = 390;

DO $sql1$/* onesource:successors_create */ BEGIN

    -- Free the original names, and give each shadow table the name of its live table.
    EXECUTE $$ALTER ROUTINE public.label(public.orders) RENAME TO onesource_8d9001d32c_old_2_500$$;
    EXECUTE $$ALTER MATERIALIZED VIEW report.labels RENAME TO onesource_8d9001d32c_old_3_600$$;
    EXECUTE $$ALTER TABLE "public"."orders" RENAME TO "onesource_swap_100"$$;
    EXECUTE $$ALTER TABLE "public"."orders_new" RENAME TO "orders"$$;

    -- Create the successors, which bind to the shadow tables.
    EXECUTE $$CREATE FUNCTION public.label(o public.orders) RETURNS text RETURN o.name$$;
    EXECUTE $$CREATE MATERIALIZED VIEW report.labels AS SELECT public.label(o) FROM public.orders o WITH NO DATA$$;

    -- Give the successors their temporary names, and restore every other name.
    EXECUTE $$ALTER ROUTINE public.label(public.orders) RENAME TO onesource_8d9001d32c_new_2_500$$;
    EXECUTE $$ALTER MATERIALIZED VIEW report.labels RENAME TO onesource_8d9001d32c_new_3_600$$;
    EXECUTE $$ALTER TABLE "public"."orders" RENAME TO "orders_new"$$;
    EXECUTE $$ALTER TABLE "public"."onesource_swap_100" RENAME TO "orders"$$;
    EXECUTE $$ALTER MATERIALIZED VIEW report.onesource_8d9001d32c_old_3_600 RENAME TO labels$$;
    EXECUTE $$ALTER ROUTINE public.onesource_8d9001d32c_old_2_500(public.orders) RENAME TO label$$;
END$sql1$;
COMMIT;

/* onesource:view_load */ GRANT SELECT ON public.orders_new TO app;
SET LOCAL search_path TO DEFAULT;
SET LOCAL TimeZone TO DEFAULT;
SET LOCAL DateStyle TO DEFAULT;
SET LOCAL IntervalStyle TO DEFAULT;
SET LOCAL extra_float_digits TO DEFAULT;
SET LOCAL bytea_output TO DEFAULT;
SET LOCAL standard_conforming_strings TO DEFAULT;
SET LOCAL array_nulls TO DEFAULT;
SET LOCAL xmloption TO DEFAULT;
SET LOCAL row_security TO DEFAULT;
REFRESH MATERIALIZED VIEW report.onesource_8d9001d32c_new_3_600;
REVOKE SELECT ON public.orders_new FROM app;

CREATE UNIQUE INDEX onesource_8d9001d32c_new_3_700 ON report.onesource_8d9001d32c_new_3_600 (label);

ANALYZE report.onesource_8d9001d32c_new_3_600;

DO $$/* onesource:view_mark_stale */ BEGIN
    IF false OR (SELECT xmin::text FROM pg_class WHERE oid = 600) <> '77' THEN
        CREATE OR REPLACE VIEW onesource.shop_stale_27e382e9df AS SELECT;
    END IF;
END$$;

ALTER ROUTINE public.label(public.orders) RENAME TO onesource_8d9001d32c_old_2_500;

ALTER MATERIALIZED VIEW report.labels RENAME TO onesource_8d9001d32c_old_3_600;

ALTER INDEX report.by_label RENAME TO onesource_8d9001d32c_old_3_700;

ALTER INDEX report.onesource_8d9001d32c_new_3_700 RENAME TO by_label;

ALTER MATERIALIZED VIEW report.onesource_8d9001d32c_new_3_600 RENAME TO labels;

ALTER ROUTINE public.onesource_8d9001d32c_new_2_500(public.orders) RENAME TO label;

DO $sql1$/* onesource:view_refresh_stale */ BEGIN
    IF to_regclass('onesource.shop_stale_27e382e9df') IS NOT NULL THEN
        DROP VIEW onesource.shop_stale_27e382e9df;
        IF (SELECT relispopulated FROM pg_catalog.pg_class WHERE oid = to_regclass(E'report.labels')) THEN
            EXECUTE $$SET LOCAL search_path TO DEFAULT;
SET LOCAL TimeZone TO DEFAULT;
SET LOCAL DateStyle TO DEFAULT;
SET LOCAL IntervalStyle TO DEFAULT;
SET LOCAL extra_float_digits TO DEFAULT;
SET LOCAL bytea_output TO DEFAULT;
SET LOCAL standard_conforming_strings TO DEFAULT;
SET LOCAL array_nulls TO DEFAULT;
SET LOCAL xmloption TO DEFAULT;
SET LOCAL row_security TO DEFAULT;
REFRESH MATERIALIZED VIEW CONCURRENTLY report.labels$$;
        END IF;
    END IF;
END$sql1$;
