DROP TRIGGER IF EXISTS {{.SwapTrigger}} ON {{.Table}};
DROP TRIGGER IF EXISTS {{.RedirectTrigger}} ON {{.Table}}
