/* onesource:update_rows */ UPDATE `erp`.`orders` FORCE INDEX (`PRIMARY`)
SET `name` = CASE `id` WHEN 1 THEN _utf8mb4 X'416e6e' WHEN 2 THEN NULL END,
    `updated` = `updated`
WHERE `id` IN (1, 2)
