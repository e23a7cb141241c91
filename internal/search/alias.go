package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"
)

const writeBlockSetting = "index.blocks.write"

// getAliases returns the options of each alias of a physical index, by alias name.
func (c *Client) getAliases(ctx context.Context, physicalName string) (map[string]Object, error) {
	type aliasResponse map[string]struct {
		Aliases map[string]Object `json:"aliases"`
	}
	index := Index{Client: c, Name: physicalName}
	indexes, err := c.callAPI[aliasResponse](ctx, http.MethodGet, index.buildPath("/_alias"), nil)
	if err != nil {
		return nil, err
	}
	return indexes[physicalName].Aliases, nil
}

// IsPartialAlias reports whether x.Name is an alias of the physical index with a filter or a routing value.
func (x Index) IsPartialAlias(ctx context.Context, physicalName string) (bool, error) {
	aliases, err := x.Client.getAliases(ctx, physicalName)
	if err != nil {
		return false, err
	}
	options := aliases[x.Name]
	return options["filter"] != nil || options["index_routing"] != nil || options["search_routing"] != nil, nil
}

// The values of keepFormer in MoveAliases. It matters only for a physical index, which must be cloned to remain.
const (
	KeepFormer   = true
	DeleteFormer = false
)

// MoveAliases atomically moves x.Name, and every other alias of its index, to the index named successor.
// It returns the name under which the former index remains, or "" if none does. It is idempotent.
//
// checkFence runs after the former index is read. The server refuses the request once the aliases have left that index,
// so a process that freezes after the check cannot undo a later move.
func (x Index) MoveAliases(
	ctx context.Context, successor string, keepFormer bool, checkFence func(context.Context) error,
) (formerName string, err error) {
	former, err := x.Describe(ctx)
	if err != nil {
		return "", err
	}
	if err := checkFence(ctx); err != nil {
		return "", err
	}
	if former == nil {
		return "", x.updateAliases(ctx, successor, nil)
	}
	if former.Name == successor {
		return "", nil
	}
	aliases, err := x.Client.getAliases(ctx, former.Name)
	if err != nil {
		return "", err
	}
	if former.Name != x.Name {
		removeAliases := Object{"remove": Object{"index": former.Name, "alias": "*"}}
		return former.Name, x.updateAliases(ctx, successor, aliases, removeAliases)
	}

	// An alias cannot have the name of an index, so the same request deletes that index. Only a clone can remain.
	replaceIndex := func() error {
		return x.updateAliases(ctx, successor, aliases, Object{"remove_index": Object{"index": x.Name}})
	}
	if !keepFormer {
		return "", replaceIndex()
	}
	cloneName := fmt.Sprintf("%s-former-%d", successor, time.Now().Unix())
	return cloneName, x.cloneAndReplace(ctx, cloneName, replaceIndex)
}

// updateAliases runs removals, and gives successor the alias x.Name and the other aliases, in one atomic request.
func (x Index) updateAliases(
	ctx context.Context, successor string, aliases map[string]Object, removals ...Object,
) error {
	allAliases := map[string]Object{x.Name: nil}
	maps.Copy(allAliases, aliases)
	actions := removals
	for alias, options := range allAliases {
		addition := Object{"index": successor, "alias": alias}
		maps.Copy(addition, options)
		actions = append(actions, Object{"add": addition})
	}
	body := encodeJSON(Object{"actions": actions})
	_, err := x.Client.callAPI[emptyResponse](ctx, http.MethodPost, "/_aliases", body)
	return err
}

// cloneAndReplace calls replaceIndex once the clone's shards have started.
// Cloning needs a write block. After any failure the index gets its former value of that setting again.
func (x Index) cloneAndReplace(ctx context.Context, cloneName string, replaceIndex func() error) (err error) {
	settings, err := x.GetSettings(ctx)
	if err != nil {
		return err
	}
	formerBlock := Object{writeBlockSetting: settings[writeBlockSetting]}
	defer func() {
		if err != nil {
			err = errors.Join(err, x.putSettings(context.WithoutCancel(ctx), formerBlock))
		}
	}()
	if err := x.putSettings(ctx, Object{writeBlockSetting: true}); err != nil {
		return err
	}
	if err := x.createClone(ctx, cloneName, formerBlock); err != nil {
		return err
	}
	return replaceIndex()
}

func (x Index) createClone(ctx context.Context, cloneName string, settings Object) error {
	type cloneResponse struct {
		ShardsAcknowledged bool `json:"shards_acknowledged"`
	}
	path := x.buildPath("/_clone/" + url.PathEscape(cloneName))
	body := encodeJSON(Object{"settings": settings})
	response, err := x.Client.callAPI[cloneResponse](ctx, http.MethodPost, path, body)
	if err != nil {
		return err
	}
	if !response.ShardsAcknowledged {
		return fmt.Errorf("%s: the shards of %s, the clone of %s, have not started", x.Client.Name, cloneName, x.Name)
	}
	return nil
}
