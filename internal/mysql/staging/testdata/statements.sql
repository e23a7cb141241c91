/* onesource:create_staging_table */ CREATE TABLE `stage`.`orders_c` (
    `c0` varchar(5) COMMENT 'varchar(5)',
    `c1` longblob COMMENT 'longblob',
    `c2` varchar(9) COMMENT 'varchar(9)',
    `c3` longblob COMMENT 'longblob',
    PRIMARY KEY (`c0`)
)
ENGINE = InnoDB ROW_FORMAT = DYNAMIC
CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin
COMMENT 'Staging copy by onesource job orders 1a2b';

/* onesource:create_staging_table */ CREATE TABLE `stage`.`orders_c` (
    `c0` varbinary(20) COMMENT 'varchar(5)',
    `c1` longblob COMMENT 'longblob',
    `c2` varchar(9) COMMENT 'varchar(9)',
    `c3` longblob COMMENT 'longblob',
    PRIMARY KEY (`c0`)
)
ENGINE = InnoDB ROW_FORMAT = DYNAMIC
CHARACTER SET utf8mb4
COMMENT 'Staging copy by onesource job orders 1a2b';

/* onesource:drop_staging_table */ DROP TABLE `stage`.`orders_c`;

/* onesource:release_staging_table */ ALTER TABLE `stage`.`orders_c` COMMENT 'Staging copy by onesource job orders';

/* onesource:delete_staging_rows */ DELETE FROM `stage`.`orders_c`
WHERE (`c0`) IN ((_utf8mb4 X'61'), (_utf8mb4 X'27'));

/* onesource:replace_staging_rows */ REPLACE INTO `stage`.`orders_c` (`c0`, `c1`, `c2`, `c3`)
VALUES (?, ?, ?, ?), (?, ?, ?, ?);

/* onesource:load_staging_rows */ LOAD DATA LOCAL INFILE 'Reader::NAME'
REPLACE INTO TABLE `stage`.`orders_c`
CHARACTER SET utf8mb4
(`c0`, @hex1, `c2`, @hex3)
SET `c1` = unhex(substr(@hex1, 3)),
    `c3` = unhex(substr(@hex3, 3));

/* onesource:load_staging_rows */ LOAD DATA LOCAL INFILE 'Reader::NAME'
REPLACE INTO TABLE `stage`.`orders_c`
CHARACTER SET utf8mb4
(`c0`);

/* onesource:modify_staging_column */ ALTER TABLE `stage`.`orders_c`
MODIFY COLUMN `c2` varchar(9) COMMENT 'varchar(9)';

/* onesource:add_staging_column */ ALTER TABLE `stage`.`orders_c`
ADD COLUMN `c3` longblob COMMENT 'longblob';
