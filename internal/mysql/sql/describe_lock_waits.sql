{{/* Without PROCESS and performance_schema, a user sees its own waiting sessions, but not those that block them. */ -}}
SELECT concat('connection ', id, ' is in state "', state, '"')
FROM information_schema.processlist
WHERE user = substring_index(user(), '@', 1) AND db <=> database() AND state LIKE 'Waiting for %lock'
ORDER BY id
