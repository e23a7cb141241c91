{{- /*
True if the table has a rule, or if it or a partition has an UPDATE trigger.
The triggers of foreign keys that only check do not count, as they write nothing. Nor does that of on_write, which
skips corrections.
*/ -}}
WITH RECURSIVE tree (id) AS (
    SELECT {{.ID}}::oid
    UNION
    SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id
)
SELECT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = {{.ID}})
    OR EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = ANY (ARRAY(TABLE tree)) AND tgtype & 16 <> 0
          AND tgfoid::regproc::text !~ '^"RI_FKey_(check|noaction|restrict)_upd"$'
          AND tgfoid::regproc::text !~ '^onesource[.].*_on_write_t[0-9a-f]{10}$')
