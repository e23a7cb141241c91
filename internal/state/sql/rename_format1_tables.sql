{{- /* Renames the tables of format 1 in place, which keeps their owners, grants and storage settings. */ -}}
ALTER TABLE @entries RENAME TO {{.Prefix}}_pipelines;
ALTER INDEX IF EXISTS @entries_pkey RENAME TO {{.Prefix}}_pipelines_pkey;
ALTER TABLE @pipelines RENAME COLUMN entry TO pipeline;

ALTER TABLE @sources RENAME TO {{.Prefix}}_checkpoints;
ALTER INDEX IF EXISTS @sources_pkey RENAME TO {{.Prefix}}_checkpoints_pkey;
ALTER TABLE @checkpoints RENAME COLUMN read_until TO commit_time;
ALTER TABLE @checkpoints RENAME COLUMN trouble TO last_error;

ALTER TABLE @targets RENAME TO {{.Prefix}}_target_status;
ALTER INDEX IF EXISTS @targets_pkey RENAME TO {{.Prefix}}_target_status_pkey;
ALTER TABLE @target_status RENAME COLUMN ready TO is_backfilled;
ALTER TABLE @target_status RENAME COLUMN bounds TO chunk_bounds;
ALTER TABLE @target_status RENAME COLUMN trouble TO last_error;
ALTER TABLE @target_status RENAME COLUMN differences TO difference_count;

ALTER TABLE @shapes RENAME TO {{.Prefix}}_fingerprints;
ALTER INDEX IF EXISTS @shapes_pkey RENAME TO {{.Prefix}}_fingerprints_pkey;
ALTER TABLE @fingerprints RENAME COLUMN shape TO fingerprint;

ALTER TABLE @queue RENAME TO {{.Prefix}}_queued_keys;
ALTER INDEX IF EXISTS @queue_pkey RENAME TO {{.Prefix}}_queued_keys_pkey;
ALTER TABLE @queued_keys RENAME COLUMN cause TO watermark;
ALTER TABLE @queued_keys RENAME COLUMN since TO commit_time;
ALTER TABLE @queued_keys RENAME COLUMN node TO input;
ALTER TABLE @queued_keys RENAME COLUMN size TO key_count;
ALTER TABLE @queued_keys ADD reason varchar(20) NOT NULL DEFAULT '', ADD transaction_id bigint NOT NULL DEFAULT 0;

ALTER TABLE @ledger RENAME TO {{.Prefix}}_reverse_index;
ALTER INDEX IF EXISTS @ledger_pkey RENAME TO {{.Prefix}}_reverse_index_pkey;
ALTER TABLE @reverse_index RENAME COLUMN book TO index_id;
ALTER TABLE @reverse_index RENAME COLUMN sheet TO bucket;
ALTER TABLE @reverse_index RENAME COLUMN facts TO entries;
