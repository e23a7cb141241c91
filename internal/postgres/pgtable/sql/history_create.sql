{{- /*
Body of a DO block. Creates the history table in format 1 unless it exists; history_upgrade.sql follows.
An undo or rollback record has the `effective` time of the earliest record that it reverts, so a reversal selects
either all of those records or none. The replica identity allows deletes under a publication of all tables.
*/ -}}
BEGIN
    IF to_regclass({{literal .HistoryTable}}) IS NOT NULL THEN
        RETURN;
    END IF;
    CREATE TABLE {{.HistoryTable}} (
        changed_at  timestamptz NOT NULL,
        effective   timestamptz NOT NULL,
        table_name  text COLLATE "C" NOT NULL,
        row_key     text NOT NULL,
        column_name text NOT NULL,
        old_value   text,
        new_value   text,
        kind        text NOT NULL
    );
    CREATE INDEX ON {{.HistoryTable}} ({{indexedKey "row_key"}}, table_name);
    ALTER TABLE {{.HistoryTable}} REPLICA IDENTITY FULL;
    {{.ResetGrants}};
END
