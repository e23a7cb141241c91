{{- /* The tables that format 1 lacks. */ -}}
CREATE TABLE IF NOT EXISTS @bindings (
    db      varchar(255) PRIMARY KEY,
    binding $text NOT NULL
);
CREATE TABLE IF NOT EXISTS @health (
    id     integer PRIMARY KEY,
    report $text NOT NULL
);
CREATE TABLE IF NOT EXISTS @requests (
    id       integer PRIMARY KEY,
    request  $bytes NOT NULL,
    response $bytes NOT NULL
);
CREATE TABLE IF NOT EXISTS @pauses (
    pipeline   varchar(40) PRIMARY KEY,
    is_applied boolean NOT NULL
);
CREATE TABLE IF NOT EXISTS @approval (
    id    integer PRIMARY KEY,
    state $text NOT NULL
);
CREATE TABLE IF NOT EXISTS @holds (
    id               bigint PRIMARY KEY,
    db               varchar(255) NOT NULL,
    transaction_id   bigint NOT NULL,
    is_open          boolean NOT NULL,
    needs_approval   boolean NOT NULL,
    commit_time      bigint NOT NULL,
    live_row_count   bigint NOT NULL,
    master_row_count bigint NOT NULL,
    mirrors          $bytes NOT NULL,
    UNIQUE (transaction_id, id)
);
CREATE TABLE IF NOT EXISTS @held_rows (
    hold           bigint,
    mirror         varchar(60),
    key_hash       varchar(32),
    row_key        $bytes NOT NULL,
    old_values     $bytes NOT NULL,
    new_values     $bytes NOT NULL,
    live_row_count bigint NOT NULL,
    PRIMARY KEY (hold, mirror, key_hash),
    UNIQUE (key_hash, mirror, hold)
);
CREATE TABLE IF NOT EXISTS @acknowledgements (
    target   varchar(60),
    key_hash varchar(32),
    cause    $bytes NOT NULL,
    PRIMARY KEY (target, key_hash)
);
CREATE TABLE IF NOT EXISTS @coverage (
    pipeline varchar(40) PRIMARY KEY,
    report   $bytes NOT NULL
);
{{- /* Each writer of the history appends its own rows, so that no two contend. Merged rows have session_id 0. */}}
CREATE TABLE IF NOT EXISTS @correction_counts (
    pipeline    varchar(40),
    last_time   bigint,
    session_id  integer,
    column_name varchar(255),
    reason      varchar(20),
    value_count bigint NOT NULL,
    PRIMARY KEY (pipeline, last_time, session_id, column_name, reason)
);
CREATE TABLE IF NOT EXISTS @commands (
    start_time   bigint,
    host         varchar(255),
    os_user      $bytes NOT NULL,
    db_role      $bytes NOT NULL,
    command_line $bytes NOT NULL,
    PRIMARY KEY (start_time, host)
);
CREATE TABLE IF NOT EXISTS @digests (
    db           varchar(255),
    source_table varchar(20),
    bucket       integer,
    row_count    bigint NOT NULL,
    checksum     bigint NOT NULL,
    entries      $bytes NOT NULL,
    PRIMARY KEY (db, source_table, bucket)
);
CREATE TABLE IF NOT EXISTS @unconfirmed_reads (
    db           varchar(255),
    source_table varchar(20),
    id           bigint,
    part         integer,
    record       $bytes NOT NULL,
    PRIMARY KEY (db, source_table, id, part)
);
