#!/usr/bin/env bash
# Builds a static archive for each OS/ARCH given, or for all four, into dist/ with their checksums.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --always --dirty)}
targets=("$@")
((${#targets[@]})) || targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64)

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist

for target in "${targets[@]}"; do
  os=${target%/*} arch=${target#*/}
  name=leveret-$version-$os-$arch
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -buildvcs=auto -o "$stage/$name/leveret" ./cmd/leveret
  cp -R README.md docs "$stage/$name/"
  [[ $os != linux ]] || cp scripts/leveret.service "$stage/$name/"
  tar -czf "dist/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$stage" "$name"
  echo "dist/$name.tar.gz"
done

cd dist
shasum -a 256 "leveret-$version"-*.tar.gz >SHA256SUMS
