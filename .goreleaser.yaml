version: 2

project_name: daybook

builds:
  - main: ./cmd/daybook
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs/**/*, docs/*.md, examples/processes/*.yaml]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
