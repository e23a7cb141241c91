/* onesource:create_table */ CREATE TABLE IF NOT EXISTS onesource.job_m720d119c5f (
    onesource_key bigint NOT NULL PRIMARY KEY,
    onesource_change_time bigint NOT NULL,
    onesource_c1 longblob,
    onesource_c2 longblob,
    onesource_c3 longblob,
    onesource_link1_1 longblob NULL,
    INDEX onesource_link1 (onesource_link1_1(255))
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
