VACUUM (FREEZE, TRUNCATE false) {{.Table}}
