package state

import (
	"context"
	"math"
	"math/rand/v2"
)

// firstRequestLock is above the number of every other lock.
const firstRequestLock = 1000

// Request is a command for the service to run. There is at most one, as its sender holds CommandLock.
type Request struct {
	// Lock identifies the request. The sender holds it, so a request whose sender has died or frozen is void.
	Lock Lock
	Body []byte
	// Response is empty until the service has begun.
	Response []byte
}

// NewRequestLock returns a random lock for a Request.
func NewRequestLock() Lock {
	return Lock(firstRequestLock + rand.IntN(math.MaxInt32-firstRequestLock))
}

// ReplaceRequests stores a request in place of any earlier one. It is not fenced.
func (s *Store) ReplaceRequests(ctx context.Context, lock Lock, body []byte) error {
	if err := s.exec(ctx, s.Backend, `DELETE FROM @requests`); err != nil {
		return err
	}
	return s.exec(ctx, s.Backend, `INSERT INTO @requests VALUES (?, ?, '')`, int(lock), body)
}

// ListRequests returns the stored requests.
func (s *Store) ListRequests(ctx context.Context) ([]Request, error) {
	scanRequest := func(scan ScanFunc, request *Request) error {
		var id int
		err := scan(&id, &request.Body, &request.Response)
		request.Lock = Lock(id)
		return err
	}
	return s.queryAll(ctx, scanRequest, `SELECT id, request, response FROM @requests`)
}

// ReadResponse returns the latest response to a request, and whether that request is still stored.
func (s *Store) ReadResponse(ctx context.Context, lock Lock) (response []byte, isStored bool, err error) {
	responses, err := s.queryAll(ctx, scanValue[[]byte], `SELECT response FROM @requests WHERE id = ?`, int(lock))
	if len(responses) == 0 {
		return nil, false, err
	}
	return responses[0], true, nil
}

// SaveResponse replaces the response to a request.
func (s *Store) SaveResponse(ctx context.Context, lock Lock, response []byte) error {
	return s.ExecFenced(ctx, `UPDATE @requests SET response = ? WHERE id = ?`, response, int(lock))
}

// DeleteRequest is idempotent, and is not fenced.
func (s *Store) DeleteRequest(ctx context.Context, lock Lock) error {
	return s.exec(ctx, s.Backend, `DELETE FROM @requests WHERE id = ?`, int(lock))
}
