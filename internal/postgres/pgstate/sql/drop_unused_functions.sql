{{/* The body of a DO block. Earlier releases named the sync trigger's function PREFIX_bridge_ID. */ -}}
DECLARE
    unused regprocedure;
BEGIN
    FOR unused IN
        SELECT oid
        FROM pg_proc p
        WHERE pronamespace = to_regnamespace('{{.Schema}}')
          AND proname ~ '^{{.Prefix}}_(guard|(fit|match|bridge|sync|on_write)_[0-9a-z]+)$'
          AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgfoid = p.oid)
    LOOP
        EXECUTE 'DROP FUNCTION ' || unused;
    END LOOP;
END
