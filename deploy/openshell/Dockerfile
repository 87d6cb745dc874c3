# Pi and Picket, for an OpenShell sandbox. UNTESTED: this image has never been built.
# From the root of a clone:
#
#     docker build --file deploy/openshell/Dockerfile --tag picket-pi:local .
#
# It holds no key and no token. docs/operators/openshell.md has the rest.

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
COPY pi pi
RUN CGO_ENABLED=0 go build -trimpath -o /picket ./cmd/picket

FROM node:24-bookworm-slim
ARG PI_VERSION=1.11.0
# OpenShell sets up the network with iproute2, and detects a bypass of its proxy with nftables.
# Pi would try to download fd and rg.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl fd-find git iproute2 nftables ripgrep \
 && rm -rf /var/lib/apt/lists/*
RUN npm install --global --ignore-scripts "@earendil-works/pi-coding-agent@${PI_VERSION}"

# `picket openshell policy` names this binary, /usr/local/bin/node, the user and its home.
COPY --from=build /picket /usr/local/bin/picket
RUN userdel --remove node \
 && useradd --uid 1000 --user-group --create-home --home-dir /sandbox --shell /bin/bash sandbox
USER sandbox
WORKDIR /sandbox
RUN mkdir -p .config/picket project
