SELECT {{template "decodable_lsn.sql"}} - '0/0'
