/* onesource:create_state_database */ CREATE DATABASE IF NOT EXISTS onesource;

/* onesource:create_epoch_table */ CREATE TABLE onesource.job_epoch (
    id integer PRIMARY KEY,
    epoch bigint NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE t (a longblob, b longtext) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

/* onesource:drop_epoch_table */ DROP TABLE IF EXISTS onesource.job_epoch;

/* onesource:drop_state_database */ DROP DATABASE IF EXISTS onesource;
