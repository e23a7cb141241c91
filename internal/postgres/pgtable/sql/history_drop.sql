{{- /* Body of a DO block. Drops the history table and its view. With OnlyIfEmpty, it loses no record. */ -}}
BEGIN
{{- if .OnlyIfEmpty}}
    IF EXISTS (SELECT FROM {{.HistoryTable}}) THEN
        RETURN;
    END IF;
{{- end}}
    DROP VIEW IF EXISTS {{.View}};
    DROP TABLE {{.HistoryTable}};
END
