{{- /* Times are in Unix microseconds. Lists of keys are in the format of schema.PackKeys. */ -}}
CREATE TABLE IF NOT EXISTS @pipelines (
    id       varchar(40) PRIMARY KEY,
    pipeline $text NOT NULL
);
CREATE TABLE IF NOT EXISTS @checkpoints (
    db          varchar(255) PRIMARY KEY,
    log_offset  bigint NOT NULL,
    token       $text NOT NULL,
    commit_time bigint NOT NULL,
    last_error  $text NOT NULL
);
CREATE TABLE IF NOT EXISTS @target_status (
    id               varchar(60) PRIMARY KEY,
    is_backfilled    boolean NOT NULL,
    chunk_bounds     $bytes,
    row_count        bigint NOT NULL,
    last_error       $text NOT NULL,
    verified_at      bigint NOT NULL,
    difference_count bigint NOT NULL
);
CREATE TABLE IF NOT EXISTS @fingerprints (
    target      varchar(60),
    db          varchar(255),
    fingerprint varchar(40) NOT NULL,
    PRIMARY KEY (target, db)
);
CREATE TABLE IF NOT EXISTS @chunks (
    target varchar(60),
    number integer,
    PRIMARY KEY (target, number)
);
CREATE TABLE IF NOT EXISTS @queued_keys (
    target         varchar(60),
    bulk           boolean,
    id             bigint,
    watermark      bigint NOT NULL,
    commit_time    bigint NOT NULL,
    input          integer NOT NULL,
    key_count      integer NOT NULL,
    row_keys       $bytes NOT NULL,
    reason         varchar(20) NOT NULL,
    transaction_id bigint NOT NULL,
    PRIMARY KEY (target, bulk, id)
);
{{- /*
This table keeps the names of format 1, because a sync trigger left by an interrupted cutover reads it.
In schema.RejectedRow, cause is Reason, absent is IsMissing and mark is AttemptHash.
*/}}
CREATE TABLE IF NOT EXISTS @rejects (
    target   varchar(60),
    key_hash varchar(32),
    row_key  $bytes NOT NULL,
    cause    $bytes NOT NULL,
    conflict boolean NOT NULL,
    absent   boolean NOT NULL,
    mark     varchar(40) NOT NULL,
    PRIMARY KEY (target, key_hash)
);
CREATE TABLE IF NOT EXISTS @reverse_index (
    index_id bigint,
    bucket   bigint,
    digest   bigint,
    entries  $bytes NOT NULL,
    PRIMARY KEY (index_id, bucket, digest)
);
CREATE TABLE IF NOT EXISTS @format (
    version  integer PRIMARY KEY,
    instance varchar(20) NOT NULL
);
