version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - misspell
    - nilnesserr
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errorlint:
      errorf: false # %v is how an error's cause is kept out of the API
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush, os.Remove and printing
    rules:
      # avo's instructions are meant to be dot-imported, so that the generator reads as assembly.
      - linters: [staticcheck]
        text: "^ST1001"
        source: mmcloughlin/avo
      # errs.Corrupt already reads as an error.
      - linters: [staticcheck]
        text: "^ST1012"
        path: internal/errs/

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
