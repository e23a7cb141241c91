SELECT concat({{join .Codes ",\n              "}}) AS onesource_code, count(*)
{{template "from_mirrors.sql" .From}}
GROUP BY onesource_code
