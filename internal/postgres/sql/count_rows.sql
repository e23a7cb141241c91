SELECT count(*) FROM {{.Table}} WHERE {{.Filter}}
