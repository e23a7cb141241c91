{{- /* Body of a DO block. Runs the statement that republish_disable_triggers.sql saved. */ -}}
BEGIN
    EXECUTE current_setting('onesource.enable');
END
