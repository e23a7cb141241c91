// Package search is a client for the part of the REST API that Elasticsearch and OpenSearch share.
package search

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"onesource/internal/config"
	"onesource/internal/connect"
	"onesource/internal/errs"
)

const (
	// requestTimeout is below the default index.gc_deletes of 60 seconds, for which an index keeps the version of a
	// deleted document. A delayed write therefore cannot recreate that document.
	requestTimeout     = 50 * time.Second
	maxIdleConnections = 32
)

// Client sends requests to one cluster. It is safe for concurrent use.
type Client struct {
	// Name is the cluster's name in the job file.
	Name string

	database   *config.Database
	httpClient *http.Client
	// probeClient identifies the cluster for pin.
	probeClient *http.Client
	pin         *connect.Pin
	authGate    *connect.AuthGate
	// isAuthenticated is set while the credentials are known to be valid, so that requests need not be serialized.
	isAuthenticated atomic.Bool
}

// NewClient returns a client for the cluster. It does not connect.
func NewClient(database *config.Database) (*Client, error) {
	tlsConfig, err := connect.LoadTLSConfig(database)
	if err != nil {
		return nil, err
	}
	c := &Client{
		Name:        database.Name,
		database:    database,
		probeClient: newProbeClient(tlsConfig),
		authGate:    connect.NewAuthGate(),
	}
	c.pin = connect.NewPin(c.Name, c.Close)
	c.httpClient = &http.Client{
		Transport: &http.Transport{
			DialContext:         c.dialPinned,
			TLSClientConfig:     tlsConfig,
			MaxIdleConnsPerHost: maxIdleConnections,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		},
		Timeout: requestTimeout,
		// A redirect would send the credentials to a URL that the job file does not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.httpClient.CloseIdleConnections() }

// emptyResponse is a response of which only the HTTP status matters.
type emptyResponse struct{}

// callAPI sends a request and decodes the response as a T.
func (c *Client) callAPI[T any](ctx context.Context, method, path string, body []byte) (T, error) {
	var response T
	err := c.runAuthenticated(ctx, func() error {
		responseBody, err := c.sendRequest(ctx, method, path, body)
		if err != nil {
			return err
		}
		defer responseBody.Close()
		text, err := io.ReadAll(responseBody)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &response); err != nil {
			return c.newMalformedResponseProblem(method, path)
		}
		return nil
	})
	return response, err
}

func (c *Client) newMalformedResponseProblem(method, path string) error {
	const format = "the response to %s is not that of Elasticsearch or OpenSearch"
	return errs.NewProblem(c.Name, "Correct the URL in the job file.", format, formatRequest(method, path))
}

// runAuthenticated serializes requests until one succeeds, and sends none after HTTP 401.
// Invalid credentials therefore cost one failed attempt, and cannot lock the account.
func (c *Client) runAuthenticated(ctx context.Context, send func() error) error {
	attempt := send
	if c.isAuthenticated.Load() {
		err := send()
		if !errs.Is[*errs.AuthError](err) {
			return err
		}
		// The gate records the failure without a second request.
		c.isAuthenticated.Store(false)
		attempt = func() error { return err }
	}
	err := c.authGate.Authenticate(ctx, attempt)
	c.isAuthenticated.Store(err == nil || isNotFound(err))
	return err
}

// sendRequest returns the body of a successful response, which the caller must close.
func (c *Client) sendRequest(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := c.newRequest(ctx, method, path, body)
	if err != nil {
		return nil, errs.NewProblem(c.Name, "Correct the job file.", "%v", err)
	}
	response, err := c.httpClient.Do(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if err != nil {
		return nil, c.classifyTransportError(err)
	}
	if isSuccessStatus(response.StatusCode) {
		return response.Body, nil
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	serverErr := parseServerError(c.Name, formatRequest(method, path), response.StatusCode, responseBody)
	return nil, classifyServerError(serverErr)
}

func (c *Client) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	// The user info is omitted, so that no error can quote the password.
	parsedURL := c.database.ParsedURL
	baseURL := parsedURL.Scheme + "://" + parsedURL.Host + strings.TrimSuffix(parsedURL.EscapedPath(), "/")
	request, err := http.NewRequestWithContext(ctx, method, baseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if err := c.setAuthorization(request); err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

// setAuthorization reads api_key_file or password_file for each request, so a rotated secret needs no restart.
func (c *Client) setAuthorization(request *http.Request) error {
	if c.database.APIKeyFile != "" {
		apiKey, err := config.ReadSecret(c.database.APIKeyFile)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "ApiKey "+apiKey)
		return nil
	}
	parsedURL := c.database.ParsedURL
	password, err := c.database.ReadPassword(parsedURL)
	if err != nil {
		return err
	}
	if parsedURL.User != nil {
		request.SetBasicAuth(parsedURL.User.Username(), password)
	}
	return nil
}
