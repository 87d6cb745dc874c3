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

go_for_system() { CGO_ENABLED=0 GOOS=${system%/*} GOARCH=${system#*/} go "$@"; }

# The licences of Go and the linked modules ask that their notices travel with the binary.
copy_licences() {
	{
		echo "go $(go env GOROOT)"
		go_for_system list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/picket
	} | sort -u | while read -r module folder; do
		mkdir -p "$1/$module"
		find "$folder/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
			-exec install -m 644 {} "$1/$module" \;
	done
}

archives=
for system; do
	name=picket-$version-${system%/*}-${system#*/}
	go run ./tools/manpages "$stage/$name/share/man"
	go_for_system build -trimpath -tags=nopgxregisterdefaulttypes -ldflags="-s -funcalign=16" \
		-o "$stage/$name/bin/picket" ./cmd/picket
	mkdir -p "$stage/$name/share/doc/picket"
	cp -R README.md CHANGELOG.md LICENSE docs "$stage/$name/share/doc/picket"
	copy_licences "$stage/$name/share/doc/picket/licences"
	tar -C "$stage" -czf "$out/$name.tar.gz" "$name"
	archives="$archives $name.tar.gz"
done

cd "$out"
# shellcheck disable=SC2086 # the names hold no spaces
shasum -a 256 $archives >SHA256SUMS
cat SHA256SUMS
