version: "2"

linters:
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        bottom:
          files: ["**/frame/**", "**/netpoll/**", "!$test"]
          deny:
            - pkg: leveret.example/leveret
              desc: frame and netpoll import nothing of the project's
        matcher:
          files: ["**/matcher/**", "!$test"]
          list-mode: strict
          allow: [$gostd, leveret.example/leveret/frame]
        bench:
          files: ["**/bench/**", "**/internal/amqpclient/**", "!$test"]
          deny:
            - pkg: leveret.example/leveret/shard
              desc: the load generator never imports the broker
            - pkg: leveret.example/leveret/internal/node
              desc: the load generator never imports the broker
            - pkg: leveret.example/leveret/internal/catalog
              desc: the load generator never imports the broker
  exclusions:
    presets: [std-error-handling]
    rules:
      # The catalog's Command interface fixes this signature.
      - linters: [unparam]
        text: '\.decide - result'

formatters:
  enable: [gofmt]
