# A leader and its standby instances report the same gauges, so each rule drops the label instance.
groups:
  - name: onesource
    rules:
      - alert: OnesourceDown
        expr: absent(onesource_healthy)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No onesource process answers. It is stopped, frozen or unreachable.
      - alert: OnesourceMetricsMissing
        expr: >-
          max without (instance) (last_over_time(onesource_healthy[1d]))
          unless max without (instance) (onesource_healthy)
          and on () count(onesource_healthy)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No process reports {{ $labels.db }} any more.
      - alert: OnesourceNoLeader
        expr: max by (job, db) (onesource_stalled{cause=~"no_leader|leader_frozen"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.db }} has no working leader."
      - alert: OnesourceNotReady
        expr: min without (instance) (onesource_healthy) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.db }} is not ready. Run onesource status."
      - alert: OnesourceLag
        expr: >-
          max without (instance) (
            onesource_lag_seconds - (onesource_poll_wait_seconds or onesource_lag_seconds * 0)
          ) > 60
          unless on (job, db, table) onesource_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} is {{ $value | humanizeDuration }} behind. Run onesource status."
      - alert: OnesourcePaused
        expr: max without (instance) (onesource_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has been paused for over an hour. Run onesource resume."
      - alert: OnesourceRetainedWAL
        expr: max without (instance) (onesource_retained_wal_bytes) > 5 * 1024 * 1024 * 1024
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }} retains {{ $value | humanize1024 }}B of WAL for {{ $labels.db }}."
      - alert: OnesourcePendingChanges
        expr: max without (instance) (onesource_pending_changes) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Master changes held for approval in {{ $labels.db }}: {{ $value }}. Run onesource pending."
      - alert: OnesourceRejectedRows
        expr: max without (instance) (onesource_rejected_rows) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has {{ $value }} rejected rows. Run onesource rejected."
      - alert: OnesourceDifferences
        expr: max without (instance) (onesource_differences) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} differs from its sources. Run onesource verify --repair."
