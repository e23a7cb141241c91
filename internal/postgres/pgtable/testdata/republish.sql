/* onesource:republish_scan */ SELECT true, NULL, b."id"
FROM "public"."orders" b
JOIN orders_old retired ON (b."id") = (retired."id")
WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[]) AND (retired."id") = ANY ((SELECT $1::bigint[])::bigint[])
  AND ((b."customer_name")::text COLLATE "C" IS DISTINCT FROM (retired."customer_name")::text);

/* onesource:republish_setup */ LOCK "public"."orders" IN ROW EXCLUSIVE MODE;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL lock_timeout = '20ms';
SET LOCAL statement_timeout = 100;

/* onesource:republish_disable_triggers */ DECLARE
    disable text;
    enable text;
BEGIN
    SELECT string_agg(format('DISABLE %s %I', kind, name), ', '),
           string_agg(format('ENABLE %s %s %I', CASE firing WHEN 'A' THEN 'ALWAYS' END, kind, name), ', ')
    INTO disable, enable
    FROM (
        SELECT 'TRIGGER', tgname, tgenabled FROM pg_trigger
        WHERE tgrelid = 16384 AND NOT tgisinternal AND tgtype & 16 <> 0
        UNION ALL
        SELECT 'RULE', rulename, ev_enabled FROM pg_rewrite
        WHERE ev_class = 16384 AND ev_type = '2'
    ) actions (kind, name, firing)
    WHERE firing IN ('O', 'A');
    PERFORM set_config('onesource.enable',
                       coalesce('ALTER TABLE ' || 16384::regclass || ' ' || enable, 'SELECT'), true);
    EXECUTE coalesce('ALTER TABLE ' || 16384::regclass || ' ' || disable, 'SELECT');
END;

/* onesource:republish_update */ WITH written AS (
    UPDATE "public"."orders" b
    SET
        "customer_name" = ((b."customer_name")::text COLLATE "C" || '')::character varying(20)
    WHERE (b."id") = ANY ((SELECT $1::bigint[])::bigint[])
      AND EXISTS (
          SELECT FROM "public"."orders" unlocked
          WHERE (unlocked."id") = (b."id")
          FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING (b."id"::text)
)
SELECT ("id"::text)
FROM "public"."orders"
WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[])
EXCEPT
TABLE written;
