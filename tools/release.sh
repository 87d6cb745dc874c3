#!/bin/sh
# Builds an archive for each system, and SHA256SUMS, in the folder that the
# first argument names. Further arguments are systems, such as linux/amd64.
set -eu

mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
version=$(go run ./cmd/picket --version | cut -d ' ' -f 3)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=
for system; do
	name=picket-$version-${system%/*}-${system#*/}
	go run ./tools/manpages "$stage/$name/share/man"
	CGO_ENABLED=0 GOOS=${system%/*} GOARCH=${system#*/} go build -trimpath -ldflags=-s -o "$stage/$name/bin/picket" ./cmd/picket
	mkdir -p "$stage/$name/share/doc/picket"
	cp -R README.md LICENSE docs "$stage/$name/share/doc/picket"
	tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	archives="$archives $name.tar.gz"
done

cd "$out"
# shellcheck disable=SC2086 # the names hold no spaces
shasum -a 256 $archives >SHA256SUMS
cat SHA256SUMS
