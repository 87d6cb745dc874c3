#!/bin/sh
# Runs every benchmark, then prints each figure beside its target. The first
# argument may name a file of everyday calls, as picket check --json reads them.
# SESSIONS may name another, whose calls each have a session, to count interruptions in.
# OLD_PICKET may name the binary of a release with store schema 3, to compare servers with.
set -eu

everyday=${1:+$(realpath "$1")}
cd "$(dirname "$0")/.."
gitleaks=$PWD/.tools/bin/gitleaks
if [ ! -x "$gitleaks" ]; then
	GOBIN=$PWD/.tools/bin go install github.com/zricethezav/gitleaks/v8@v8.30.1
fi
# The package's own command is a Python script, whose start would count against Kingfisher.
kingfisher=$PWD/.tools/kingfisher-2.14.0/kingfisher/bin/kingfisher
if [ ! -x "$kingfisher" ]; then
	python3 -m pip install --quiet --no-deps --only-binary :all: --target .tools/kingfisher-2.14.0 kingfisher-bin==2.14.0
fi
make build

log=$(mktemp)
trap 'rm -f "$log"' EXIT
# One package at a time, so that the benchmarks do not compete for the processor.
bench() { go test -run '^$' -bench . -timeout 60m "$@" | tee -a "$log"; }
bench ./e2e -benchtime 1x -sessions "${SESSIONS:+$(realpath "$SESSIONS")}" -old-picket "${OLD_PICKET:-}"
bench ./internal/policy -benchtime 5x -everyday "$everyday"
bench ./internal/core/scan -corpus "$(go env GOROOT)/src" -go-source "$(go env GOROOT)/src" \
	-picket "$PWD/bin/picket" -gitleaks "$gitleaks" -kingfisher "$kingfisher"
bench ./internal/compat/appa/gate -benchtime 25x
bench ./internal/undo -benchtime 1x
bench ./internal/egress -benchtime 3s
bench ./internal/confine/runner -benchtime 3s -everyday "$everyday"

# A benchmark with parts, such as sizes of project, gets a row for each.
awk '
	FNR == NR && /^Benchmark/ {
		for (i = 3; i < NF; i += 2) { name[++n] = $1; value[n] = $i; unit[n] = $(i + 1) }
	}
	FNR == NR { failed += /^FAIL/; next }
	/^[^#]/ {
		rows = 0
		for (i = 1; i <= n; i++) {
			if (name[i] !~ "^Benchmark" $1 "(/|-[0-9]+$|$)" || unit[i] != $2) continue
			short = $3 == "<=" ? value[i] + 0 > $4 : $3 == ">=" && value[i] + 0 < $4
			sub(/-[0-9]+$/, "", name[i])
			printf "%-48s %9.4g %-20s %-8s %s\n", substr(name[i], 10), value[i], $2, $3 " " $4, short ? "FALLS SHORT" : ""
			rows++
		}
		if (!rows) printf "%-48s %9s %-20s %-8s %s\n", $1, "-", $2, $3 " " $4, "did not run"
	}
	END { exit failed > 0 }
' "$log" tools/targets.txt
