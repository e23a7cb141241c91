package postgres

// functionFields holds the fields of sql/create_function.sql and sql/revoke_function_grants.sql.
type functionFields struct {
	Signature        string
	SignatureLiteral string
	// RevokeLiteral is a REVOKE statement that lacks only its grantee.
	RevokeLiteral string
	Attributes    string
	SearchPath    string
	BodyLiteral   string
}

// BuildCreateFunction returns a script that defines a PL/pgSQL function with a fixed search_path, which only its owner
// may execute. attributes is the SQL after the signature, such as "RETURNS trigger".
func (db *DB) BuildCreateFunction(signature, attributes, body string) string {
	fields := functionFields{
		Signature:        signature,
		SignatureLiteral: QuoteLiteral(signature),
		RevokeLiteral:    QuoteLiteral("REVOKE ALL ON FUNCTION " + signature + " FROM "),
		Attributes:       attributes,
		SearchPath:       db.searchPath,
		BodyLiteral:      QuoteLiteral(body),
	}
	revokeGrants := BuildDoBlock(templates.Render("revoke_function_grants", fields))
	return templates.Render("create_function", fields) + ";\n" + revokeGrants
}

// BuildDoBlock returns a DO statement for a PL/pgSQL body.
// The body is quoted as a literal, as a name in it could end a dollar-quoted string.
func BuildDoBlock(body string) string {
	return "DO " + QuoteLiteral(body)
}

// BuildCanSetRole returns a predicate that is true if the session may SET ROLE to the SQL expression role.
// From version 16, membership does not imply that.
func BuildCanSetRole(role string) string {
	const privilege = "CASE WHEN current_setting('server_version_num')::int >= 160000 THEN 'SET' ELSE 'MEMBER' END"
	return "pg_has_role(" + role + ", " + privilege + ")"
}
