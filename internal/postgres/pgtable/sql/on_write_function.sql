{{- /*
The body of the function of on_write: correct. It leaves a row as the application wrote it, for the stream to correct or
reject, if the row has a problem, if the pipeline is paused, and after any error.
*/ -}}
#variable_conflict use_column
DECLARE
    onesource_expected record;
    onesource_corrected record;
    onesource_is_restorable boolean := true;
BEGIN
    IF TG_OP = 'UPDATE' AND NOT {{rowsDiffer "OLD." "NEW." .Inputs}} THEN
        RETURN NEW;
    END IF;
    SELECT {{keyText "b." .Table.Key}} AS row_key
    {{- range .Values}},
           {{.SQL}} AS new{{.Ordinal}},
           {{.MasterKey}} AS master_key{{.Ordinal}}
    {{- end}}
    INTO onesource_expected
{{template "expected_from.sql" .From}}
    WHERE {{.IsChanged}}
      AND NOT EXISTS (SELECT FROM {{.PausesTable}} WHERE pipeline = {{literal .PipelineID}});
    IF NOT FOUND THEN
        RETURN NEW;
    END IF;
    onesource_corrected := NEW;
    {{- range .Values}}
    onesource_corrected.{{.Column.SQL}} := onesource_expected.new{{.Ordinal}};
    {{- end}}

    -- An INSERT that conflicts may store nothing, so it gets no record. Its ON CONFLICT DO UPDATE fires this again.
    -- Looking for a conflict could make a serializable transaction fail, so no rollback uses the record of its INSERT.
    IF TG_OP = 'INSERT' AND current_setting('transaction_isolation') = 'serializable' THEN
        onesource_is_restorable := false;
    END IF;
    {{- range .Indexes}}
    {{- $expressions := join .Expressions ", "}}
    IF {{if .HasOwnedColumn}}true{{else}}TG_OP = 'INSERT' AND onesource_is_restorable{{end}} THEN
        PERFORM FROM {{$.Table.SQL}} other
        WHERE ({{$expressions}}) = (SELECT {{$expressions}} FROM {{$.CorrectedRow}} WHERE {{.Predicate}})
          AND {{.Predicate}}
          {{- if .HasOwnedColumn}}
          AND (TG_OP = 'INSERT' OR NOT {{equal "other." "OLD." $.Table.Key}})
          {{- end}};
        IF FOUND THEN
            RETURN NEW;
        END IF;
    END IF;
    {{- end}}

    -- A value that this write has not touched was wrong before it, so its master has just changed.
    WITH replaced {{template "history_columns.sql"}} AS (
        SELECT (SELECT clock_timestamp()), NULL::timestamptz, onesource_expected.row_key, v.*,
               txid_current() % 4294967296, CASE WHEN NOT onesource_is_restorable THEN now() END
        FROM (
            VALUES
            {{- range $i, $_ := .Values}}{{if $i}},{{end}}
                {{- $written := print "NEW." .Column.SQL}}
                ({{literal .Column.Name}}, {{valueText .Column $written}},
                 {{valueText .Column (print "onesource_corrected." .Column.SQL)}}, 'correction',
                 CASE WHEN TG_OP = 'INSERT' OR {{rowsDiffer "OLD." "NEW." $.MatchInputs}}
                        OR {{valuesDiffer .Column (print "OLD." .Column.SQL) $written}}
                      THEN 'application_write' ELSE 'master_change' END,
                 {{.Master}}, onesource_expected.master_key{{.Ordinal}})
            {{- end}}
        ) v
    ),
{{template "history_insert.sql" .}}
    SELECT true INTO onesource_expected;
    RETURN onesource_corrected;
EXCEPTION WHEN OTHERS THEN
    IF current_setting('onesource.on_write_failed', true) IS DISTINCT FROM 'on' THEN
        PERFORM set_config('onesource.on_write_failed', 'on', false);
        RAISE LOG 'onesource: on_write failed on table %: % (SQLSTATE %)', TG_TABLE_NAME, SQLERRM, SQLSTATE;
    END IF;
    RETURN NEW;
END
