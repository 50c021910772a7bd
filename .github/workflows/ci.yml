name: CI

on:
  push:
    branches: [main]
  pull_request:
  # New advisories appear with no commit.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  CARGO_INCREMENTAL: "0"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      # Ubuntu's chromium is a snap, and the runner has Chrome already.
      CHROMIUM: google-chrome
      # A private repository of the real maps. A fork's pull request is given no secret with which to read it.
      HAS_REAL_MAPS: ${{ vars.REAL_MAPS_REPOSITORY != '' && secrets.REAL_MAPS_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      # scripts/test-helm gives each process its own mounts, in a user namespace.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - if: env.HAS_REAL_MAPS == 'true'
        uses: actions/checkout@v4
        with:
          repository: ${{ vars.REAL_MAPS_REPOSITORY }}
          token: ${{ secrets.REAL_MAPS_TOKEN }}
          path: target/real-maps
          persist-credentials: false
      - if: env.HAS_REAL_MAPS == 'true'
        run: THRONG_TEST_DATA=target/real-maps .ci/run

      - if: env.HAS_REAL_MAPS != 'true'
        name: Run .ci/run, without the tests on real maps
        run: |
          echo "::warning::The tests on real maps were not run. docs/internals/testing.md says how to provide them."
          .ci/run --without-real-maps

  # Apart from .ci/run, because two more cold builds would not fit in its time.
  windows-and-macos:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/test-windows

  # Apart from .ci/run, which gives the same answer for a commit on any day and needs no access to GitHub.
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: micromamba create -q -y -p target/tools/cargo-deny -c conda-forge cargo-deny=0.19
      - run: target/tools/cargo-deny/bin/cargo-deny --locked check advisories
