package pgrepl

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"onesource/internal/config"
	"onesource/internal/errs"
	"onesource/internal/postgres"
)

func TestClassifySlotError_ReportsGapWithDetail(t *testing.T) {
	err := classifySlotError(&pgconn.PgError{Code: "55000", Message: "cannot read slot", Detail: "It was invalidated."})
	assert.ErrorIs(t, err, errs.ErrStreamGap)
	assert.ErrorContains(t, err, "cannot read slot (SQLSTATE 55000): It was invalidated.")

	shutdownErr := &pgconn.PgError{Code: "57P01"}
	assert.Same(t, shutdownErr, classifySlotError(shutdownErr))
}

func TestListCreatedObjects_OmitsExternalPublication(t *testing.T) {
	db, err := postgres.Open(&config.Database{})
	require.NoError(t, err)
	assert.Equal(t, []string{"replication slot job", "publication job"}, New(db, "job").ListCreatedObjects())

	db.Config.State = "warehouse"
	assert.Equal(t, []string{"replication slot job"}, New(db, "job").ListCreatedObjects())
	db.Config.State = ""

	db.Config.Publication = "owners"
	assert.Equal(t, []string{"replication slot job"}, New(db, "job").ListCreatedObjects())
}
