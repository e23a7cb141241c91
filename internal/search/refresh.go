package search

import "context"

const (
	refreshIntervalSetting = "index.refresh_interval"
	// legacyRefreshInterval is what earlier releases set for the duration of a backfill. No user would choose it.
	legacyRefreshInterval = "61001ms"
)

// ResetLegacyRefreshInterval restores the default refresh interval of an index whose backfill an earlier release began.
// HTTP 403 is no error, because that release could not have set the interval without the privilege.
func (x Index) ResetLegacyRefreshInterval(ctx context.Context) error {
	settings, err := x.GetSettings(ctx)
	if settings[refreshIntervalSetting] == legacyRefreshInterval {
		err = x.putSettings(ctx, Object{refreshIntervalSetting: nil})
	}
	if IsForbidden(err) {
		return nil
	}
	return err
}
