#!/usr/bin/env bash
# Remakes cmd/leveret/default.pgo, the profile by which `go build` optimises the broker.
set -euo pipefail

# A mix, so that no one shape of traffic decides what is inlined.
scenarios=(small kilobyte acked durable lanes fanout topic headers properties write-each)

root=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
CGO_ENABLED=0 go build -C "$root" -trimpath -pgo=off -o "$scratch/leveret" ./cmd/leveret

cd "$scratch"
for scenario in "${scenarios[@]}"; do
  echo "profiling $scenario" >&2
  ./leveret perf profile "$scenario" --seconds 2 --out profiles >/dev/null
done
# Naming the binary keeps its folder out of the result.
go tool pprof -proto -symbolize=none -output default.pgo leveret profiles/*/cpu.pprof
mv default.pgo "$root/cmd/leveret/default.pgo"
