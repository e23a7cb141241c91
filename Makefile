# Servers from conda-forge are installed here. The directory must be readable by the user that the servers run as.
export ONESOURCE_TOOLS ?= /var/tmp/onesource-tools-$(shell id -u)

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
# The tests start thousands of PostgreSQL backends. These allocator settings avoid two fifths of their page faults.
MALLOC = glibc.malloc.hugetlb=1:glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_threshold=33554432
TEST = GLIBC_TUNABLES=$(MALLOC) go test -count=1 -parallel 4 -timeout 2h
INSTALL = sh testdata/install.sh

.PHONY: build demo servers all-servers test test-alerts test-all cover soak bench lint dist

build:
	$(BUILD) -o bin/onesource ./cmd/onesource

demo: build
	@$(INSTALL) postgresql mariadb
	bin/onesource demo

servers:
	@$(INSTALL) postgresql mariadb python pg12 pg18 mysql opensearch

all-servers: servers
	@$(INSTALL) mysql8.0 mysql8.4 opensearch2

# The end-to-end tests of concurrent work enable the race detector themselves. test-all enables it for the others too.
test: servers test-alerts
	$(TEST) -race $$(go list ./... | grep -v '/e2e$$')
	ONESOURCE_TEST_SAMPLE=1 $(TEST) ./internal/e2e

test-alerts:
	@$(INSTALL) promtool
	PATH="$$PATH:$(ONESOURCE_TOOLS)/promtool/usr/bin" promtool test rules docs/deploy/alerts_test.yml

test-all: all-servers test-alerts
	$(TEST) -race ./...
	ONESOURCE_TEST_PG=12 $(TEST) ./...
	ONESOURCE_TEST_PG=18 $(TEST) ./...
	ONESOURCE_TEST_MYSQL=8.0 ONESOURCE_TEST_OPENSEARCH=2 $(TEST) ./...
	ONESOURCE_TEST_MYSQL=8.4 $(TEST) ./...

# Statement coverage of the product, from the test binaries and from the onesource binary that the end-to-end tests run.
# A process that a test kills with SIGKILL writes no counters. RUN is a regular expression that selects tests.
RUN ?= .
COVER_DATA = $(CURDIR)/coverage/data
COVER_PACKAGES = $$(go list ./... | grep -vE '/(testenv|e2e|docs)(/|$$)' | paste -sd, -)
FORMAT_COVERAGE = awk '/coverage:/ { printf "%6s  %s\n", $$(NF-2), $$(NF-4) }'
cover: servers
	rm -rf coverage
	mkdir -p '$(COVER_DATA)'
	ONESOURCE_TEST_COVERDIR='$(COVER_DATA)' go test -count=1 -parallel 5 -timeout 30m -coverpkg=./... -run '$(RUN)' \
	  ./... -args -test.gocoverdir='$(COVER_DATA)' > coverage/test.log 2>&1 || { cat coverage/test.log; exit 1; }
	@go tool covdata textfmt -i='$(COVER_DATA)' -pkg=$(COVER_PACKAGES) -o coverage/profile.txt
	@go tool cover -html=coverage/profile.txt -o coverage/index.html
	@go tool covdata percent -i='$(COVER_DATA)' -pkg=$(COVER_PACKAGES) | $(FORMAT_COVERAGE)
	@go tool cover -func=coverage/profile.txt | awk 'END { printf "%6s  total\n", $$NF }'
	@echo 'HTML report: coverage/index.html'

# Each of the seeds in SEED runs in its own process, with its own servers, all at once. A seed ends after FAULTS faults,
# or after DURATION if that is not 0. Its output and the logs of its processes are in bin/soak/SEED.
FAULTS ?= 500
SEED ?= 1
DURATION ?= 0
KINDS ?=
SOAK_RUNS = $(addprefix soak-,$(SEED))
.PHONY: $(SOAK_RUNS)
soak: servers
	go test -c -o bin/soak.test ./internal/e2e
	@$(MAKE) --no-print-directory --keep-going -j $(words $(SEED)) $(SOAK_RUNS)

$(SOAK_RUNS): soak-%:
	@rm -rf bin/soak/$* && mkdir -p bin/soak/$*
	@bin/soak.test -test.run '^TestSoak$$' -test.v -test.timeout 4h -test.artifacts -test.outputdir bin/soak/$* \
	  -faults $(FAULTS) -duration $(DURATION) -kinds '$(KINDS)' -seed $* > bin/soak/$*/output.log 2>&1; \
	  code=$$?; sed -n 's/.* result: //p' bin/soak/$*/output.log; exit $$code

BENCH ?= .
bench: servers
	@$(INSTALL) pgcopydb
	go test -count=1 -timeout 4h -v -tags bench -run '$(BENCH)' ./internal/bench -args $(BENCH_FLAGS)

lint:
	go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0 run --build-tags bench ./...
	go vet -tags bench ./...

dist:
	rm -rf dist
	for os in linux darwin; do for arch in amd64 arm64; do \
	  GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/onesource-$$os-$$arch ./cmd/onesource || exit; \
	done; done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) onesource-* > SHA256SUMS
