#!/usr/bin/env bash
# Builds a git ref and the working tree, and compares them. Neither the tree nor its index is touched.
#
#   scripts/perf-compare.sh BASE [SCENARIO...] [flags of `leveret perf compare`]
set -euo pipefail

if [[ -z ${1:-} ]]; then
  echo "name the commit to compare with: make perf-compare BASE=main" >&2
  exit 2
fi
# Go asks git for the tree's status, which would otherwise refresh the index.
export GIT_OPTIONAL_LOCKS=0 CGO_ENABLED=0
root=$(git rev-parse --show-toplevel)
if ! base=$(git rev-parse --verify --quiet --end-of-options "$1^{commit}"); then
  echo "no commit is named $1" >&2
  exit 2
fi
shift

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet --shared --no-checkout "$root" "$scratch/source"
git -C "$scratch/source" checkout --quiet --detach "$base"

echo "building ${base:0:12} and the working tree" >&2
go build -C "$scratch/source" -trimpath -buildvcs=auto -o "$scratch/base" ./cmd/leveret
go build -C "$root" -trimpath -buildvcs=auto -o "$scratch/head" ./cmd/leveret
# A copy, so that the head does not share its pages with the load generator as the base cannot.
cp "$scratch/head" "$scratch/leveret"
"$scratch/leveret" perf compare --base "$scratch/base" --binary "$scratch/head" "$@"
