SELECT string_agg(
           format('prepared transaction %L (%s, database %s, open for %s; '
                  'end it with COMMIT PREPARED or ROLLBACK PREPARED)',
                  gid, owner, database, date_trunc('second', now() - prepared)),
           '; ' ORDER BY prepared)
FROM pg_prepared_xacts
WHERE {{.Condition}}
