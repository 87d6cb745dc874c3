version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - lll
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
    # The layers of docs/developers/architecture.md, from the bottom up. Each rule denies all of Picket's packages but
    # those that it allows; lax leaves other modules alone. An import must pass every rule that covers its file.
    # Tests are free.
    depguard:
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
          deny: &ours
            - pkg: picket/
              desc: this layer may import only what .golangci.yml allows it
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/bulk$
            - picket/internal/base/hint$
            - picket/internal/base/lazy$
            - picket/internal/base/sorted$
            - picket/internal/base/strictjson$
            - picket/internal/core/
          deny: *ours
        # The core, and the parts of base that it imports, have no disk, network or process of their own.
        pure:
          files:
            - "**/internal/core/**"
            - "**/internal/base/{bulk,hint,lazy,sorted,strictjson}/**"
            - "!$test"
          list-mode: lax
          allow:
            - net/netip$
            - net/textproto$
            - net/url$
          deny:
            - { pkg: database/sql, desc: take what is stored as an argument }
            - { pkg: golang.org/x/sys, desc: take what the system knows as an argument }
            - { pkg: io/ioutil, desc: take what the system knows as an argument }
            - { pkg: net, desc: leave the network to the caller }
            - { pkg: os, desc: take what the system knows as an argument }
            - { pkg: syscall, desc: take what the system knows as an argument }
        # A template calls methods by name, so the linker would keep them all: 5 MB.
        small:
          files: ["**/internal/**", "!**/internal/testkit/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: html/template, desc: use gomponents }
            - { pkg: text/template, desc: use fmt }
        store:
          files: ["**/internal/store/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
          deny: *ours
        policy:
          files: ["**/internal/policy/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/compat/appa/selection$
            - picket/internal/compat/governor$
            - picket/internal/core/
            - picket/internal/policy
          deny: *ours
        confine:
          files: ["**/internal/confine/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/confine/
            - picket/internal/core/
            - picket/internal/policy
          deny: *ours
        undo:
          files: ["**/internal/undo/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/confine/gitrepo$
            - picket/internal/policy$
            - picket/internal/undo/
          deny: *ours
        guard:
          files: ["**/internal/guard/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/confine/
            - picket/internal/core/
            - picket/internal/guard
            - picket/internal/policy
            - picket/internal/store
            - picket/internal/undo$
          deny: *ours
        egress:
          files: ["**/internal/egress/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/core/
            - picket/internal/egress
            - picket/internal/guard
            - picket/internal/policy
            - picket/internal/store
          deny: *ours
        agent:
          files: ["**/internal/agent/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/agent
            - picket/internal/base/
            - picket/internal/core/
            - picket/internal/guard
            - picket/internal/policy
            - picket/pi$
          deny: *ours
        compat:
          files: ["**/internal/compat/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/base/
            - picket/internal/compat/
            - picket/internal/core/
            - picket/internal/guard
            - picket/internal/policy
            - picket/internal/store
          deny: *ours
        serve:
          files: ["**/internal/serve/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/agent
            - picket/internal/base/
            - picket/internal/compat/
            - picket/internal/confine/
            - picket/internal/core/
            - picket/internal/egress
            - picket/internal/guard
            - picket/internal/policy
            - picket/internal/serve/
            - picket/internal/store
            - picket/internal/undo$
          deny: *ours
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          allow:
            - picket/internal/agent
            - picket/internal/base/
            - picket/internal/cli
            - picket/internal/compat/
            - picket/internal/confine/
            - picket/internal/core/
            - picket/internal/egress
            - picket/internal/guard
            - picket/internal/policy
            - picket/internal/serve/
            - picket/internal/store
            - picket/internal/undo$
          deny: *ours
        new-layer:
          files:
            - "**/internal/**"
            - "!**/internal/{base,core,store,policy,confine,undo,guard,egress,agent,compat,serve,cli,testkit}/**"
          list-mode: lax
          deny:
            - { pkg: picket/, desc: a new folder of internal needs a rule of its own in .golangci.yml }
        compat-fence:
          files:
            - $all
            - "!$test"
            - "!**/internal/compat/**"
            - "!**/internal/cli/appa.go"
            - "!**/internal/cli/appa_runtime.go"
            - "!**/internal/cli/checker.go"
            - "!**/internal/policy/compat.go"
            - "!**/internal/serve/daemon/appa.go"
          list-mode: lax
          deny:
            - { pkg: picket/internal/compat, desc: only the wiring files that .golangci.yml names may import it }
        testkit-fence:
          files: [$all, "!$test", "!**/internal/testkit/**", "!**/demo/*.go"]
          list-mode: lax
          deny:
            - { pkg: picket/internal/testkit, desc: only tests and the demo may import it }
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer|LoadLocation)$
          msg: the core has no clock; take the time as an argument
        - pattern: ^filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir)$
          msg: the core has no disk; take the files as an argument
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        path-except: internal/(core|base/(bulk|hint|sorted|strictjson))/
      - linters: [forbidigo]
        path: _test\.go$
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
