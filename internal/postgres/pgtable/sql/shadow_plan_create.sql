{{- /*
Returns the CREATE TABLE for a shadow table named $2, with the columns, access method, fillfactor and tablespace of
table $1. Its indexes and check constraints come from shadow_plan_steps.sql. The rest moves at the swap.
*/ -}}
SELECT format(
    'CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING COMMENTS EXCLUDING CONSTRAINTS EXCLUDING DEFAULTS '
    'EXCLUDING IDENTITY EXCLUDING INDEXES EXCLUDING STATISTICS) USING %I %s %s',
    $2::text,
    c.oid::regclass,
    amname,
    'WITH (' || (SELECT string_agg(option, ', ') FROM unnest(reloptions) option WHERE option LIKE 'fillfactor=%')
             || ')',
    (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace)
) AS sql
FROM pg_class c
JOIN pg_am a ON a.oid = relam
WHERE c.oid = $1
