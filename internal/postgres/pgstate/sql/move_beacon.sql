{{/* $1 is the key of the new beacon, and $2 that of the previous one, or 0. The two may be equal. */ -}}
SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
       pg_try_advisory_lock_shared($1::bigint),
       pg_advisory_unlock_shared(nullif($2::bigint, 0))
