name: Test

on:
  push:
    branches: [main]
  pull_request:
  # New advisories appear without a commit.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  CARGO_INCREMENTAL: "0"
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # The runner has Docker and cgroup v2, so the cluster tests get kind. They do not run as root.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      # Without root, the set-up unpacks packages, which it finds through these lists.
      - run: sudo apt-get update
      # The runner comes with Chromium and its driver. Ubuntu withholds the namespaces that Chromium's sandbox needs.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test

  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: make advisories
