/* onesource:select_rows */ SELECT `id`, `name`, `city`, `customer_id`, true, CASE WHEN onesource_m1.onesource_key IS NOT NULL THEN 'm' WHEN NOT true THEN '-' WHEN (`customer_id` IS NULL) AND (`customer_id` IS NULL) THEN 'n' ELSE 'u' END, onesource_m1.onesource_key, NULL, onesource_m1.onesource_change_time, CASE WHEN onesource_m2.onesource_key IS NOT NULL THEN 'm' WHEN onesource_m1.onesource_key IS NULL THEN '-' WHEN (onesource_m1.onesource_c3 IS NULL) AND (onesource_m1.onesource_link1_1 IS NULL) THEN 'n' ELSE 'u' END, onesource_m2.onesource_key, (SELECT onesource_other.onesource_key FROM onesource.job_m8cb28b4df1 onesource_other
    WHERE onesource_m1.onesource_link1_1 = onesource_other.onesource_match1 AND onesource_other.onesource_key > onesource_m2.onesource_key LIMIT 1), onesource_m2.onesource_change_time, onesource_m1.onesource_c2 IS NOT NULL, NOT (CASE WHEN onesource_m1.onesource_c2 IS NOT NULL THEN onesource_m1.onesource_c2 ELSE cast(`name` AS binary) END <=> cast(`name` AS binary)), NULL, onesource_m1.onesource_c2, onesource_m2.onesource_c2 IS NOT NULL, NOT (CASE WHEN onesource_m2.onesource_c2 IS NOT NULL THEN onesource_m2.onesource_c2 ELSE cast(convert(`city` USING utf8mb4) AS binary) END <=> cast(convert(`city` USING utf8mb4) AS binary)), CASE WHEN cast(convert(convert(convert(onesource_m2.onesource_c2 USING utf8mb4) USING gbk) USING utf8mb4) AS binary)
          <> onesource_m2.onesource_c2 THEN 'master'
     WHEN cast(convert(convert(`city` USING utf8mb4) USING gbk) AS binary)
          <> cast(`city` AS binary) THEN 'own' END, onesource_m2.onesource_c2
FROM `erp`.`orders`
LEFT JOIN onesource.job_m720d119c5f onesource_m1 FORCE INDEX (PRIMARY) ON true AND `customer_id` = onesource_m1.onesource_key
LEFT JOIN onesource.job_m8cb28b4df1 onesource_m2 FORCE INDEX (onesource_match) ON onesource_m1.onesource_link1_1 = onesource_m2.onesource_match1
WHERE `id` IN (1, 2)
  AND NOT EXISTS (SELECT onesource_other.onesource_key FROM onesource.job_m8cb28b4df1 onesource_other
    WHERE onesource_m1.onesource_link1_1 = onesource_other.onesource_match1 AND onesource_other.onesource_key < onesource_m2.onesource_key)
  AND (EXISTS (SELECT onesource_other.onesource_key FROM onesource.job_m8cb28b4df1 onesource_other
    WHERE onesource_m1.onesource_link1_1 = onesource_other.onesource_match1 AND onesource_other.onesource_key > onesource_m2.onesource_key)
       OR NOT (CASE WHEN onesource_m1.onesource_c2 IS NOT NULL THEN onesource_m1.onesource_c2 ELSE cast(`name` AS binary) END <=> cast(`name` AS binary))
       OR NOT (CASE WHEN onesource_m2.onesource_c2 IS NOT NULL THEN onesource_m2.onesource_c2 ELSE cast(convert(`city` USING utf8mb4) AS binary) END <=> cast(convert(`city` USING utf8mb4) AS binary)))
