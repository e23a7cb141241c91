package search

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"

	"onesource/internal/connect"
	"onesource/internal/errs"
)

// Pin returns the pin that every new connection must pass.
func (c *Client) Pin() *connect.Pin { return c.pin }

// Identify returns the identity of the cluster that a new connection reaches, unless the pin refuses it.
func (c *Client) Identify(ctx context.Context) (connect.Identity, error) {
	var identity connect.Identity
	err := c.runAuthenticated(ctx, func() (err error) {
		identity, err = c.admitCluster(ctx)
		return err
	})
	return identity, err
}

// newProbeClient returns a client that opens a connection for each request, without consulting the pin.
func newProbeClient(tlsConfig *tls.Config) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true},
		Timeout:       connect.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// dialPinned identifies the cluster before each new connection, so that no request reaches another one.
func (c *Client) dialPinned(ctx context.Context, network, address string) (net.Conn, error) {
	if _, err := c.admitCluster(ctx); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (c *Client) admitCluster(ctx context.Context) (connect.Identity, error) {
	clusterID, err := c.readClusterID(ctx)
	if err != nil {
		return connect.Identity{}, err
	}
	identity := connect.Identity{ServerID: clusterID, ServerIDName: "cluster_uuid", URLHost: c.database.ParsedURL.Host}
	return identity, c.pin.Admit(identity)
}

// readClusterID returns "" if the server withholds the id, as it does from a user without the monitor privilege.
func (c *Client) readClusterID(ctx context.Context) (string, error) {
	const unassignedID = "_na_"
	prober := Client{Name: c.Name, database: c.database, httpClient: c.probeClient}
	body, err := prober.sendRequest(ctx, http.MethodGet, "/", nil)
	if IsServerError(err) && getHTTPStatus(err) < http.StatusInternalServerError {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}

	var root struct {
		ClusterUUID string `json:"cluster_uuid"`
	}
	_ = json.Unmarshal(text, &root) // callAPI reports a server of another kind
	if root.ClusterUUID == unassignedID {
		return "", nil
	}
	return root.ClusterUUID, nil
}

// classifyTransportError returns an error of dialPinned as it is, and any other as an errs.UnreachableError.
func (c *Client) classifyTransportError(err error) error {
	if errs.Is[*errs.Problem](err) || errs.Is[*errs.AuthError](err) || errs.Is[*errs.UnreachableError](err) {
		return err
	}
	return &errs.UnreachableError{DB: c.Name, Err: err}
}
