package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/emmansun/gmsm/sm3"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// A message starts with a type byte and a length, which includes the length field itself.
	lengthFieldSize   = 4
	messageHeaderSize = 1 + lengthFieldSize
	maxAuthMessageLen = 1 << 16

	authRequestType = 'R'
	authMethodSize  = 4
	authMethodSM3   = 13
	sm3SaltSize     = 4
)

// authReader sits between TLS and the driver. Until authentication succeeds, it answers HighGo's SM3 challenge, which
// the driver does not support, and forwards every other message.
type authReader struct {
	reader   io.Reader
	writer   io.Writer
	user     string
	password string

	isChallenged    bool
	isAuthenticated bool
	// pending holds the bytes of a message that the driver has not read yet.
	pending []byte
}

func (r *authReader) Read(buffer []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.isAuthenticated {
			return r.reader.Read(buffer)
		}
		message, err := r.readMessage()
		if err != nil {
			return 0, err
		}
		if err := r.handleMessage(message); err != nil {
			return 0, err
		}
	}
	byteCount := copy(buffer, r.pending)
	r.pending = r.pending[byteCount:]
	return byteCount, nil
}

// readMessage returns one message with its header.
func (r *authReader) readMessage() ([]byte, error) {
	message := make([]byte, messageHeaderSize)
	if _, err := io.ReadFull(r.reader, message); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(message[1:])
	if length < lengthFieldSize || length > maxAuthMessageLen {
		return nil, fmt.Errorf("the server does not use the PostgreSQL protocol: invalid message length %d", length)
	}
	message = append(message, make([]byte, length-lengthFieldSize)...)
	if _, err := io.ReadFull(r.reader, message[messageHeaderSize:]); err != nil {
		return nil, err
	}
	return message, nil
}

func (r *authReader) handleMessage(message []byte) error {
	body := message[messageHeaderSize:]
	if message[0] != authRequestType || len(body) < authMethodSize {
		r.pending = message
		return nil
	}
	method := binary.BigEndian.Uint32(body)
	if method == pgproto3.AuthTypeOk {
		r.isAuthenticated = true
	} else {
		r.isChallenged = true
	}
	// Other servers use the same method number with a longer body.
	if method == authMethodSM3 && len(body) == authMethodSize+sm3SaltSize {
		return r.sendSM3Response(body[authMethodSize:])
	}
	r.pending = message
	return nil
}

func (r *authReader) sendSM3Response(salt []byte) error {
	response := pgproto3.PasswordMessage{Password: computeSM3Response(r.user, r.password, salt)}
	encoded, err := response.Encode(nil)
	if err != nil {
		return err
	}
	_, err = r.writer.Write(encoded)
	return err
}

// computeSM3Response is PostgreSQL's md5 challenge response, with SM3 as the hash function.
func computeSM3Response(user, password string, salt []byte) string {
	storedHash := sm3.Sum([]byte(password + user))
	saltedHash := sm3.Sum(append(hex.AppendEncode(nil, storedHash[:]), salt...))
	return "sm3" + hex.EncodeToString(saltedHash[:])
}
