name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # The release whose PoCL and Mesa the manual's figures are for.
    container:
      image: debian:12
      # scripts/ci/debian-root mounts another release's drivers.
      options: --privileged
    timeout-minutes: 120
    steps:
      # Without git, the checkout would be a plain copy with no commit to report.
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: ci-logs
          path: build/ci-logs
