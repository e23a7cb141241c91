-- all rows: []
/* onesource:read_rows */ SELECT "id", "code"
FROM "public"."orders"
WHERE true;

-- keys: ["{1,2}"]
/* onesource:read_rows */ SELECT "id", "code"
FROM "public"."orders"
WHERE ("id") = ANY ((SELECT $1::bigint[])::bigint[]);

-- composite keys: ["{1}" "{it's}"]
/* onesource:read_rows */ SELECT "id", "code"
FROM "public"."orders"
WHERE ("id", "code") IN (SELECT k1::bigint AS k1, k2::text AS k2
FROM unnest((SELECT $1::text[])::text[], (SELECT $2::text[])::text[]) WITH ORDINALITY AS keys (k1, k2, ordinal));

-- values of an array column: ["{\"{a}\"}"]
/* onesource:read_rows */ SELECT "id", "code"
FROM "public"."orders"
WHERE ("tags") IN (SELECT k1::text[] AS k1
FROM unnest($1::text[]) WITH ORDINALITY AS keys (k1, ordinal));

-- values with their index, a condition and an order: ["{a}"]
/* onesource:read_rows */ SELECT "id", "code", onesource_ordinal - 1
FROM "public"."orders", (SELECT k1::text AS k1, ordinal
FROM unnest($1::text[]) WITH ORDINALITY AS keys (k1, ordinal)) match_values (onesource_1, onesource_ordinal)
WHERE ("code") = (onesource_1)
  AND (active)
ORDER BY code DESC -- a trailing comment
       , "public"."orders"."id";

-- key range with an hstore column: ["1" "a=>1" "9" "b=>2"]
/* onesource:read_rows */ SELECT "id", "code"
FROM "public"."orders"
WHERE true AND ("id", ARRAY["attributes"]) > ($1::bigint, ARRAY[$2::public.hstore]) AND ("id", ARRAY["attributes"]) <= ($3::bigint, ARRAY[$4::public.hstore]);
