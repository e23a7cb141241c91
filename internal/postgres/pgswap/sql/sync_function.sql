{{- /*
The body of the sync trigger's function. It fails the application's write only under a snapshot that predates the
marker, which may not see the shadow table's rows. Any other error is recorded, and aborts the swap instead.
*/ -}}
#variable_conflict use_column
BEGIN
    IF NOT EXISTS (SELECT FROM {{.StatusTable}} WHERE message = {{.Marker}}) THEN
        RAISE 'could not serialize access: table % is being swapped', TG_TABLE_NAME
            USING ERRCODE = 'serialization_failure';
    END IF;
    PERFORM set_config('{{.WriterSetting}}', 'on', true);
    IF TG_OP = 'TRUNCATE' THEN
        TRUNCATE {{.ShadowTable}};
        RETURN NULL;
    END IF;
{{- if .IsRollback}}
    -- Row events would reach the history only after the swap, so new and changed keys are tracked here.
    IF TG_OP = 'INSERT' THEN
        INSERT INTO {{.KeyAliasTable}} VALUES ({{.NewKeyText}}, NULL, clock_timestamp());
    ELSIF TG_OP = 'UPDATE' AND {{.OldKeyText}} <> {{.NewKeyText}} THEN
        INSERT INTO {{.KeyAliasTable}} VALUES ({{.NewKeyText}}, {{.OldHistoryKey}}, clock_timestamp());
    END IF;
{{- end}}
    DELETE FROM {{.ShadowTable}} shadow WHERE {{.ShadowHasOldKey}};
    DELETE FROM {{.ShadowTable}} shadow WHERE {{.ShadowHasNewKey}};
    BEGIN
        {{.InsertPrefix}} {{.ExpectedView}} source
        WHERE ({{.SourceHasOldKey}}) OR ({{.SourceHasNewKey}});
    EXCEPTION WHEN integrity_constraint_violation OR data_exception THEN
        -- Only a row that is already listed as rejected is copied with its present values.
        IF NOT EXISTS (SELECT FROM {{.RejectsTable}} WHERE target = {{.TargetID}} AND row_key = {{.NewKeyBytes}}) THEN
            RAISE;
        END IF;
        {{.InsertPrefix}} {{.LiveTable}} source
        WHERE ({{.SourceHasOldKey}}) OR ({{.SourceHasNewKey}});
    END;
    RETURN NULL;
EXCEPTION
    WHEN serialization_failure THEN
        RAISE;
    WHEN OTHERS THEN
        INSERT INTO {{.StatusTable}} VALUES (SQLERRM || ' (SQLSTATE ' || SQLSTATE || ')', true);
        RETURN NULL;
END
