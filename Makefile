PREFIX ?= /usr/local
# Some shells leave the ~ in PREFIX=~/.local as it is.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
GOLANGCI_LINT ?= golangci-lint
export CGO_ENABLED := 0
# This leaves out pgx's code for types that the store does not use. The tests run with it too.
export GOFLAGS += -tags=nopgxregisterdefaulttypes

PI_VERSIONS := pi-1.4.0 pi-1.11.0
AGENTS := $(PI_VERSIONS) claude-code codex gemini-cli
LINTERS := PATH="$(CURDIR)/.tools/bin:$(CURDIR)/.tools/lint/node_modules/.bin:$$PATH"

.PHONY: build bundle install release tools test race lint lint-go lint-ts format cross bench demo

# No symbols or paths, and less padding between functions, keep the binary small.
build:
	go build -trimpath -ldflags="-s -funcalign=16" -o bin/picket ./cmd/picket

# The binary embeds pi/bundle, which is committed so that a build needs only Go.
bundle:
	go run ./tools/bundle

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/picket "$(DESTDIR)$(PREFIX)/bin/picket"
	go run ./tools/manpages "$(DESTDIR)$(PREFIX)/share/man"

release:
	tools/release.sh dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

tools:
	@tools/install.sh $(AGENTS) workday cc-safety-net lint

test:
	@tools/install.sh $(AGENTS) workday
	go test -timeout 40m ./...

# -short leaves out the tests that drive Pi: their picket is a separate,
# uninstrumented process.
race:
	CGO_ENABLED=1 go test -race -short -timeout 40m ./...

lint: lint-go lint-ts

lint-go:
	$(GOLANGCI_LINT) run ./...

lint-ts:
	@tools/install.sh pi-1.11.0 lint
	$(LINTERS) tsc --strict --project pi
	$(LINTERS) biome check --error-on-warnings
	go run ./tools/bundle -check

format:
	@tools/install.sh lint
	go fmt ./...
	$(LINTERS) biome check --write

cross:
	tools/release.sh bin/cross darwin/arm64

bench:
	@tools/install.sh $(PI_VERSIONS) cc-safety-net sandbox-runtime
	tools/bench.sh "$(EVERYDAY)"

demo:
	@tools/install.sh pi-1.11.0
	@go run ./demo
