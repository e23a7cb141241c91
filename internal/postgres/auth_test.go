package postgres

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	sm3Challenge     = "R\x00\x00\x00\x0c\x00\x00\x00\x0d\x01\x02\x03\x04"
	authenticationOK = "R\x00\x00\x00\x08\x00\x00\x00\x00"
	// knownSM3Response answers sm3Challenge for the user sysdba with the password Hello@123.
	knownSM3Response = "sm3d57f079aeb888e7908bd7e81275c34c50b9f341b719204e16ec9bfb84e03a4ab"
)

func TestAuthReader_AnswersSM3Challenge(t *testing.T) {
	var sent bytes.Buffer
	reader := &authReader{
		reader:   strings.NewReader(sm3Challenge + authenticationOK + "later bytes"),
		writer:   &sent,
		user:     "sysdba",
		password: "Hello@123",
	}
	forwarded, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, authenticationOK+"later bytes", string(forwarded))
	assert.Equal(t, "p\x00\x00\x00\x48"+knownSM3Response+"\x00", sent.String())
}

func TestAuthReader_ForwardsOtherChallenges(t *testing.T) {
	const md5Challenge = "R\x00\x00\x00\x0c\x00\x00\x00\x05\x01\x02\x03\x04"
	const longerMethod13 = "R\x00\x00\x00\x0d\x00\x00\x00\x0d\x01\x02\x03\x04\x05"
	for _, challenge := range []string{md5Challenge, longerMethod13} {
		var sent bytes.Buffer
		forwarded, err := io.ReadAll(&authReader{reader: strings.NewReader(challenge), writer: &sent})
		require.NoError(t, err)
		assert.Equal(t, challenge, string(forwarded))
		assert.Empty(t, sent.String())
	}
}

func TestAuthReader_RejectsOtherProtocols(t *testing.T) {
	_, err := io.ReadAll(&authReader{reader: strings.NewReader("HTTP/1.1 400 Bad Request")})
	assert.ErrorContains(t, err, "does not use the PostgreSQL protocol")
}
