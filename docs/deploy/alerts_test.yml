# Unit tests of alerts.yml, for promtool test rules.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy leader and its standby instance fire nothing
    interval: 1m
    input_series:
      - {series: 'onesource_healthy{instance="a",db="erp"}', values: 1x90}
      - {series: 'onesource_healthy{instance="b",db="erp"}', values: 1x10 stale}
      - {series: 'onesource_lag_seconds{instance="a",db="erp",table="erp.orders",target="erp.orders"}', values: 2x90}
      - {series: 'onesource_paused{instance="a",db="erp",table="erp.orders"}', values: 0x90}
      - {series: 'onesource_retained_wal_bytes{instance="a",db="erp",source="mdm"}', values: 16777216x90}
      - {series: 'onesource_rejected_rows{instance="a",db="erp",target="erp.orders"}', values: 0x90}
      - {series: 'onesource_acknowledged_rows{instance="a",db="erp",target="erp.orders"}', values: 3x90}
      - {series: 'onesource_pending_changes{instance="a",db="erp"}', values: 0x90}
      - {series: 'onesource_differences{instance="a",db="erp",target="erp.orders"}', values: 0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[2h])', eval_time: 90m, exp_samples: []}

  - name: every process stops answering
    interval: 1m
    input_series:
      - {series: 'onesource_healthy{instance="a",db="erp"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: OnesourceDown, eval_time: 6m}
      - alertname: OnesourceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No onesource process answers. It is stopped, frozen or unreachable."}
      - {alertname: OnesourceMetricsMissing, eval_time: 10m}

  - name: the process of one database stops answering
    interval: 1m
    input_series:
      - {series: 'onesource_healthy{instance="a",db="erp"}', values: 1x90}
      - {series: 'onesource_healthy{instance="b",db="crm"}', values: 0x4 stale}
    alert_rule_test:
      - {alertname: OnesourceDown, eval_time: 90m}
      - alertname: OnesourceMetricsMissing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: critical, db: crm}
            exp_annotations: {summary: No process reports crm any more.}

  - name: a leader freezes, and a short failover and another cause do not count
    interval: 1m
    input_series:
      - {series: 'onesource_stalled{db="erp",target="a",cause="leader_frozen"}', values: 1 1 stale}
      - {series: 'onesource_stalled{db="erp",target="a",cause="no_leader"}', values: _ _ 1 1}
      - {series: 'onesource_stalled{db="erp",target="b",cause="no_leader"}', values: _ _ 1 1}
      - {series: 'onesource_stalled{db="crm",target="a",cause="no_leader"}', values: _ _ 1 stale}
      - {series: 'onesource_stalled{db="hr",target="a",cause="rows_locked"}', values: 1x3}
    alert_rule_test:
      - alertname: OnesourceNoLeader
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, db: erp}
            exp_annotations: {summary: erp has no working leader.}

  - name: a database stays unready
    interval: 1m
    input_series:
      - {series: 'onesource_healthy{instance="a",db="erp"}', values: 0x10}
      - {series: 'onesource_healthy{instance="b",db="erp"}', values: 0x10}
      - {series: 'onesource_healthy{instance="a",db="crm"}', values: 0 0 0 1 0 0 0}
    alert_rule_test:
      - {alertname: OnesourceNotReady, eval_time: 4m}
      - alertname: OnesourceNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, db: erp}
            exp_annotations: {summary: erp is not ready. Run onesource status.}

  - name: one pipeline stalls, and another is paused
    interval: 1m
    input_series:
      - {series: 'onesource_lag_seconds{instance="a",db="erp",table="erp.orders",target="s.o"}', values: 0+60x90}
      - {series: 'onesource_lag_seconds{instance="b",db="erp",table="erp.orders",target="s.o"}', values: 0+60x90}
      - {series: 'onesource_lag_seconds{instance="a",db="erp",table="erp.invoice",target="s.i"}', values: 0+60x90}
      - {series: 'onesource_lag_seconds{instance="a",db="erp",table="erp.polled",target="s.p"}', values: 0+60x90}
      - {series: 'onesource_poll_wait_seconds{instance="a",db="erp",table="erp.polled",target="s.p"}', values: 0+60x90}
      - {series: 'onesource_paused{instance="a",db="erp",table="erp.orders"}', values: 0x90}
      - {series: 'onesource_paused{instance="a",db="erp",table="erp.invoice"}', values: 1x90}
    alert_rule_test:
      - {alertname: OnesourceLag, eval_time: 6m}
      - alertname: OnesourceLag
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, db: erp, table: erp.orders, target: s.o}
            exp_annotations: {summary: s.o is 7m 0s behind. Run onesource status.}
      - {alertname: OnesourcePaused, eval_time: 59m}
      - alertname: OnesourcePaused
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, db: erp, table: erp.invoice}
            exp_annotations: {summary: erp.invoice has been paused for over an hour. Run onesource resume.}

  - name: a slot retains one more GiB each minute
    interval: 1m
    input_series:
      - {series: 'onesource_retained_wal_bytes{instance="a",db="erp",source="mdm"}', values: 0+1073741824x20}
    alert_rule_test:
      - {alertname: OnesourceRetainedWAL, eval_time: 15m}
      - alertname: OnesourceRetainedWAL
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, db: erp, source: mdm}
            exp_annotations: {summary: mdm retains 16GiB of WAL for erp.}

  - name: two master changes are held, and then approved
    interval: 1m
    input_series:
      - {series: 'onesource_pending_changes{instance="a",db="erp"}', values: 0 2 2 0}
      - {series: 'onesource_pending_changes{instance="b",db="erp"}', values: 0 2 2 0}
      - {series: 'onesource_pending_changes{instance="a",db="crm"}', values: 0 1 0 0}
    alert_rule_test:
      - {alertname: OnesourcePendingChanges, eval_time: 1m}
      - alertname: OnesourcePendingChanges
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, db: erp}
            exp_annotations: {summary: "Master changes held for approval in erp: 2. Run onesource pending."}
      - {alertname: OnesourcePendingChanges, eval_time: 3m}

  - name: rows are rejected, and a verification finds differences
    interval: 1m
    input_series:
      - {series: 'onesource_rejected_rows{instance="a",db="erp",target="erp.orders"}', values: 3x20}
      - {series: 'onesource_differences{instance="a",db="erp",target="erp.orders"}', values: 0 4 0}
    alert_rule_test:
      - {alertname: OnesourceRejectedRows, eval_time: 14m}
      - alertname: OnesourceRejectedRows
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, db: erp, target: erp.orders}
            exp_annotations: {summary: erp.orders has 3 rejected rows. Run onesource rejected.}
      - alertname: OnesourceDifferences
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, db: erp, target: erp.orders}
            exp_annotations: {summary: erp.orders differs from its sources. Run onesource verify --repair.}
      - {alertname: OnesourceDifferences, eval_time: 2m}
