{{- /* Copies a mirror under one snapshot. It blocks none of the mirror's writers. */ -}}
CREATE TABLE {{.Copy}} AS TABLE {{.Mirror}};
ALTER TABLE {{.Copy}} ADD PRIMARY KEY ({{columns "" .Key}})
