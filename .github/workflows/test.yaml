# Runs the linters, the tests and the demo. GitHub's machines have cgroup v2, so the tests on a real kubelet are left out.
name: Test
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    # The tests take NVIDIA's library and Prometheus from Debian.
    container: debian:12
    timeout-minutes: 60
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates && git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v6
        with:
          # UpgradeTest builds the last release from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run --without-kubelet
      - uses: actions/upload-artifact@v6
        if: failure()
        with:
          name: logs
          path: e2e/target/logs
