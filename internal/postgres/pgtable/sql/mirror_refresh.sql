{{- /*
Starts a mirror refresh by deleting the rows that differ from the master's, or that the master no longer has.
The same transaction then inserts the new versions by COPY, and queues their old and new match values.
So a mirror never changes without its dependent rows being queued.
*/ -}}
DELETE FROM {{.Mirror}}
WHERE {{call .Filter ""}}
