version: "2"
linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - gosec
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - wastedassign
  settings:
    lll:
      line-length: 120
      tab-width: 4
    # Imports go one way. docs/architecture.md has the layers.
    depguard:
      rules:
        internal:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!$test"
          deny:
            - {pkg: onesource/backfill, desc: "only cmd and other phases import a phase"}
            - {pkg: onesource/cutover, desc: "only cmd and other phases import a phase"}
            - {pkg: onesource/stream, desc: "only cmd and other phases import a phase"}
            - {pkg: onesource/verify, desc: "only cmd and other phases import a phase"}
        foundation:
          list-mode: lax
          files:
            - "**/internal/{config,connect,display,errs,health,notify,retry,schema,sqltemplate,throttle,xslices}/**"
            - "!$test"
          allow:
            - onesource/internal/config
            - onesource/internal/connect
            - onesource/internal/display
            - onesource/internal/errs
            - onesource/internal/health
            - onesource/internal/notify
            - onesource/internal/retry
            - onesource/internal/schema
            - onesource/internal/sqltemplate
            - onesource/internal/throttle
            - onesource/internal/xslices
          deny:
            - {pkg: onesource, desc: "a higher layer"}
        drivers:
          list-mode: lax
          files:
            - "**/internal/{source,poll,state,target,approval,rule,postgres,mysql,search,pipe,document}/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/plan, desc: "a higher layer"}
            - {pkg: onesource/internal/lifecycle, desc: "a higher layer"}
            - {pkg: onesource/internal/engine, desc: "a higher layer"}
            - {pkg: onesource/internal/status, desc: "a higher layer"}
        generic:
          list-mode: lax
          files:
            - "**/internal/{source,poll,state,target,approval,rule,pipe,engine,status}/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/postgres, desc: "generic code names no engine"}
            - {pkg: onesource/internal/mysql, desc: "generic code names no engine"}
            - {pkg: onesource/internal/search, desc: "generic code names no engine"}
            - {pkg: onesource/internal/document, desc: "generic code names no engine"}
        postgres:
          list-mode: lax
          files:
            - "**/internal/postgres/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/mysql, desc: "drivers are independent"}
            - {pkg: onesource/internal/search, desc: "drivers are independent"}
            - {pkg: onesource/internal/document, desc: "drivers are independent"}
        mysql:
          list-mode: lax
          files:
            - "**/internal/{mysql,search,document}/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/postgres, desc: "drivers are independent"}
        plan:
          list-mode: lax
          files:
            - "**/internal/plan/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/lifecycle, desc: "a higher layer"}
            - {pkg: onesource/internal/engine, desc: "a higher layer"}
            - {pkg: onesource/internal/status, desc: "a higher layer"}
        lifecycle:
          list-mode: lax
          files:
            - "**/internal/lifecycle/**"
            - "!$test"
          deny:
            - {pkg: onesource/internal/engine, desc: "a higher layer"}
            - {pkg: onesource/internal/status, desc: "a higher layer"}
        testenv:
          list-mode: lax
          files:
            - "**/internal/testenv/**"
            - "!$test"
          allow:
            - onesource/internal/servers
            - onesource/internal/testenv
          deny:
            - {pkg: onesource, desc: "a test oracle shares no code with the product"}
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G115 # conversions between the widths that wire protocols dictate
        - G602 # it reports parallel slices, whose equal lengths it cannot see
        - G304 # the user names the files that are read
        - G404 # randomness is for jitter and test data only
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (_test\.go|internal/testenv/)
        linters: [gosec]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
