CREATE TABLE @entries (
    id    varchar(40) PRIMARY KEY,
    entry $text NOT NULL
);
CREATE TABLE @sources (
    db         varchar(255) PRIMARY KEY,
    log_offset bigint NOT NULL,
    token      $text NOT NULL,
    read_until bigint NOT NULL,
    trouble    $text NOT NULL
);
CREATE TABLE @targets (
    id          varchar(60) PRIMARY KEY,
    ready       boolean NOT NULL,
    bounds      $bytes,
    row_count   bigint NOT NULL,
    trouble     $text NOT NULL,
    verified_at bigint NOT NULL,
    differences bigint NOT NULL
);
CREATE TABLE @shapes (
    target varchar(60),
    db     varchar(255),
    shape  varchar(40) NOT NULL,
    PRIMARY KEY (target, db)
);
CREATE TABLE @chunks (
    target varchar(60),
    number integer,
    PRIMARY KEY (target, number)
);
CREATE TABLE @queue (
    target   varchar(60),
    bulk     boolean,
    id       bigint,
    cause    bigint NOT NULL,
    since    bigint NOT NULL,
    node     integer NOT NULL,
    size     integer NOT NULL,
    row_keys $bytes NOT NULL,
    PRIMARY KEY (target, bulk, id)
);
CREATE TABLE @rejects (
    target   varchar(60),
    key_hash varchar(32),
    row_key  $bytes NOT NULL,
    cause    $bytes NOT NULL,
    conflict boolean NOT NULL,
    absent   boolean NOT NULL,
    mark     varchar(40) NOT NULL,
    PRIMARY KEY (target, key_hash)
);
CREATE TABLE @ledger (
    book   bigint,
    sheet  bigint,
    digest bigint,
    facts  $bytes NOT NULL,
    PRIMARY KEY (book, sheet, digest)
);
CREATE TABLE @format (
    version  integer PRIMARY KEY,
    instance varchar(20) NOT NULL
);
