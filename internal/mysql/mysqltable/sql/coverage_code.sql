CASE WHEN {{.IsMatched}} THEN 'm' WHEN {{.IsSkipped}} THEN '-' WHEN {{.HasNullCode}} THEN 'n' ELSE 'u' END
