/* onesource:select_rows */ SELECT `id`, `kind`, `weight` + 0e0
FROM `shop`.`item`
WHERE true;

/* onesource:select_rows */ SELECT `id`, `kind`, `weight` + 0e0
FROM `shop`.`item`
WHERE `id` IN (1, 100)
  AND (weight > 0)
ORDER BY weight -- comment
       , `id`, `kind`;

/* onesource:select_rows_with_value_index */ SELECT `id`, `kind`, `weight` + 0e0, onesource_tag
FROM `shop`.`item`, (
    SELECT 1 AS onesource_0, _utf8mb4 X'61' AS onesource_1, 900 AS onesource_tag
    UNION ALL SELECT NULL AS onesource_0, _utf8mb4 X'61' AS onesource_1, 901 AS onesource_tag
) sought
WHERE `id` = onesource_0 AND `kind` = onesource_1
  AND (weight > 0)
ORDER BY weight -- comment
       , `id`, `kind`;

/* onesource:select_nth_key */ SELECT `id`, `kind`
FROM `shop`.`item`
WHERE true
ORDER BY `id`, concat(`kind`)
LIMIT 1 OFFSET 999;
