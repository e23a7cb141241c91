// Package pgtable applies a pipeline's rule inside a PostgreSQL business database.
//
// A Mirror keeps a local copy of each master. ExpectedRows is the query that joins a table to its mirrors, or to its
// History, and computes what each row should hold. ShadowTarget writes that result to a ShadowTable, and LiveTarget
// corrects the live table in place.
//
// The statements are the templates in sql/; start with expected_rows.sql. testdata/ has rendered examples.
// In all of them, b is the business table, m1, m2 and so on are its mirrors, and a "problem" is the reason why a row
// keeps its values and is listed as rejected.
package pgtable
