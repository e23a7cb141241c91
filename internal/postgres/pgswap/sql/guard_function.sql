{{- /* The body of the function that makes a retired table read-only, except for onesource's own writes. */ -}}
BEGIN
    IF current_setting('{{.WriterSetting}}', true) IS DISTINCT FROM 'on' THEN
        RAISE 'table % is retired, and takes no writes; use %', TG_TABLE_NAME, TG_ARGV[0]
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN NULL;
END
