/* onesource:set_timeouts */ SET LOCAL lock_timeout = 10;
SET LOCAL statement_timeout = 400;
SET LOCAL idle_in_transaction_session_timeout = 390;
/* onesource:lock_writers */ LOCK "public"."orders" IN SHARE ROW EXCLUSIVE MODE;

/* onesource:sync_insert_marker */ INSERT INTO onesource.shop_sync_status_t1 VALUES (E'marker', false);

DO $$/* onesource:sync_attach */ BEGIN
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 100 AND tgfoid = 'onesource.shop_sync_t1'::regproc) THEN
        RETURN;
    END IF;
    CREATE TRIGGER onesource_shop_sync AFTER INSERT OR UPDATE OR DELETE ON "public"."orders"
        FOR EACH ROW EXECUTE FUNCTION onesource.shop_sync_t1();
    CREATE TRIGGER onesource_shop_sync_truncate AFTER TRUNCATE ON "public"."orders"
        EXECUTE FUNCTION onesource.shop_sync_t1();
    ALTER TABLE "public"."orders"
        ENABLE ALWAYS TRIGGER onesource_shop_sync,
        ENABLE ALWAYS TRIGGER onesource_shop_sync_truncate;
END$$;
COMMIT;
