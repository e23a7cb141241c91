/* onesource:lock_maintenance */ LOCK "public"."orders_new", public.orders, public.customer IN SHARE UPDATE EXCLUSIVE MODE;

/* onesource:swap_prepare */ SET LOCAL search_path = pg_catalog, pg_temp;
/* onesource:catalog_fingerprint */ SELECT md5(string_agg(version, ',' ORDER BY version))
FROM (SELECT xmin::text FROM pg_catalog.pg_class WHERE oid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attribute WHERE attrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attrdef WHERE adrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_constraint WHERE conrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_index WHERE indrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_trigger WHERE tgrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_rewrite WHERE ev_class = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_policy WHERE polrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_description WHERE objoid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_depend
                WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT d.xmin::text FROM pg_catalog.pg_type t, pg_catalog.pg_depend d
                WHERE t.oid = ANY (ARRAY(SELECT reltype FROM pg_catalog.pg_class WHERE oid = ANY ('{100, 300, 400, 200}'::oid[])))
                  AND refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, typarray)
     ) catalog (version);
/* onesource:set_timeouts */ SET LOCAL lock_timeout = 10;
SET LOCAL statement_timeout = 400;
SET LOCAL idle_in_transaction_session_timeout = 390;

DO $sql2$/* onesource:swap */ DECLARE
    stale_reason text;
BEGIN
    -- Lock the views. LOCK would also lock every table under a view, so each gets its present owner or schema.
    EXECUTE $$ALTER VIEW public.recent OWNER TO app$$;

    -- Lock the live tables, the tables that are linked to them, and the shadow tables.
    EXECUTE $$LOCK public.orders IN ACCESS EXCLUSIVE MODE$$;
    EXECUTE $$LOCK public.customer IN ACCESS EXCLUSIVE MODE$$;
    EXECUTE $$LOCK "public"."orders_new" IN ACCESS EXCLUSIVE MODE$$;

    -- Abort if a sync trigger failed, or if the catalog has changed since this script was generated.
    stale_reason := (
        SELECT 'the sync trigger could not copy a write: ' || message FROM onesource.shop_sync_status_t1 WHERE is_error
        UNION ALL
        SELECT 'concurrent DDL changed a table or a dependent object'
        WHERE (/* onesource:catalog_fingerprint */ SELECT md5(string_agg(version, ',' ORDER BY version))
FROM (SELECT xmin::text FROM pg_catalog.pg_class WHERE oid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attribute WHERE attrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_attrdef WHERE adrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_constraint WHERE conrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_index WHERE indrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_trigger WHERE tgrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_rewrite WHERE ev_class = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_policy WHERE polrelid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_description WHERE objoid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT xmin::text FROM pg_catalog.pg_depend
                WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ('{100, 300, 400, 200}'::oid[])
      UNION ALL SELECT d.xmin::text FROM pg_catalog.pg_type t, pg_catalog.pg_depend d
                WHERE t.oid = ANY (ARRAY(SELECT reltype FROM pg_catalog.pg_class WHERE oid = ANY ('{100, 300, 400, 200}'::oid[])))
                  AND refclassid = 'pg_type'::regclass AND refobjid IN (t.oid, typarray)
     ) catalog (version)) <> E'abc'
        LIMIT 1);
    IF stale_reason IS NOT NULL THEN
        RAISE '%', stale_reason USING ERRCODE = 'OS001';
    END IF;

    -- Drop the sync triggers, and any guard trigger of an earlier swap.
    EXECUTE $$DROP TRIGGER IF EXISTS onesource_retired ON "public"."orders_new";
DROP TRIGGER IF EXISTS onesource_redirected ON "public"."orders_new"$$;
    EXECUTE $$/* onesource:sync_drop */ DROP FUNCTION IF EXISTS onesource.shop_sync_t1 CASCADE;
DROP VIEW IF EXISTS onesource.shop_expected_t1;
DROP TABLE IF EXISTS onesource.shop_sync_status_t1, onesource.shop_key_aliases_t1$$;

    -- Detach the dependent objects from the live tables, and exchange the index names.
    EXECUTE $$ALTER TABLE public.orders DROP CONSTRAINT fk$$;

    -- Give each shadow table the name of its live table.
    EXECUTE $$ALTER TABLE "public"."orders" RENAME TO "onesource_swap_100"$$;
    EXECUTE $$ALTER TABLE "public"."orders_new" RENAME TO "orders"$$;

    -- Recreate the dependent objects, which now bind to the shadow tables.
    EXECUTE $$ALTER TABLE public.orders ADD CONSTRAINT fk FOREIGN KEY (id) REFERENCES public.customer$$;
    EXECUTE $sql1$CREATE OR REPLACE VIEW public.recent AS SELECT id FROM public.orders WHERE name <> '$$'$sql1$;

    -- Assign the final names.
    EXECUTE $$ALTER TABLE "public"."onesource_swap_100" RENAME TO "orders_old"$$;

    -- Make the retired tables reject writes.
    EXECUTE $$CREATE TRIGGER onesource_retired BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON "public"."orders_old"
    EXECUTE FUNCTION onesource.shop_guard(E'orders');
ALTER TABLE "public"."orders_old" ENABLE ALWAYS TRIGGER onesource_retired$$;
END$sql2$;
COMMIT;
