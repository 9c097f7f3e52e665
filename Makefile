.PHONY: build run cluster release test lint interop perf perf-compare profile pgo

build:
	CGO_ENABLED=0 go build -trimpath -buildvcs=auto -o bin/leveret ./cmd/leveret

run: build
	bin/leveret serve

cluster: build
	scripts/cluster.sh

release:
	scripts/release.sh $(TARGETS)

# Property tests draw from this seed. `make test RAPID_SEED=0` draws a new one each time.
export RAPID_SEED ?= 1

test:
	go test -pgo=off ./...
	LEVERET_SHARDS=1 go test -count=1 ./internal/conformance
	LEVERET_SHARDS=2 LEVERET_CLUSTER=1 go test -count=1 ./internal/conformance

lint:
	golangci-lint run --build-tags browser

interop:
	scripts/interop.sh $(SUITE)

# docs/perf.md describes these. SCENARIO takes names or paths, and FLAGS goes to the command.
# The commands are not echoed, since FLAGS may hold a password.
perf: build
	@bin/leveret perf run $(SCENARIO) --json bin/perf.json $(FLAGS)

perf-compare:
	@scripts/perf-compare.sh "$(BASE)" $(SCENARIO) $(FLAGS)

profile: build
	@bin/leveret perf profile $(SCENARIO) --out bin/profiles $(FLAGS)

pgo:
	scripts/pgo.sh
