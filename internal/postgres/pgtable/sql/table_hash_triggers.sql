{{- /* Returns a hash that changes when a trigger or a rule of table $1 does, or a trigger's function. */ -}}
WITH RECURSIVE tree (id) AS (
    SELECT $1::oid
    UNION
    SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = id
)
SELECT md5(concat(
    ARRAY(SELECT concat(t.oid, tgenabled, tgqual, p.xmin)
          FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
          WHERE tgrelid IN (TABLE tree)
          ORDER BY 1),
    ARRAY(SELECT concat(oid, ev_enabled, ev_action) FROM pg_rewrite WHERE ev_class = $1 ORDER BY 1)
))
