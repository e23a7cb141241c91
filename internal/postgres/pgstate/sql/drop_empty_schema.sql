{{/* The body of a DO block. The schema stays if another job uses it, or another role owns it. */ -}}
BEGIN
    DROP SCHEMA IF EXISTS {{.Schema}};
EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
    NULL;
END
