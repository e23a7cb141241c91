{{/* Tests that column a holds no NULL. From version 18, a NOT VALID constraint also sets attnotnull. */ -}}
(a.attnotnull AND NOT EXISTS (
    SELECT FROM pg_constraint
    WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated))
