LOCK {{join .Tables ", "}} IN ACCESS EXCLUSIVE MODE
