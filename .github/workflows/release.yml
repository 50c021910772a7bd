name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tries the archives, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  CARGO_INCREMENTAL: "0"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # An old Ubuntu, because the program needs a glibc as new as the builder's.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/build-release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/release/*throng*
            !target/release/*.d
            !target/release/*.pdb
            !target/release/*.rlib
          if-no-files-found: error
          retention-days: 1

  # One job packs every archive, because each archive's engine packages hold the libraries of all three systems.
  pack:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: micromamba create -q -y -p target/tools/dotnet -c conda-forge dotnet-sdk=8
      - uses: actions/download-artifact@v4
        with:
          pattern: "*-*-*"
          path: target/built
      - name: Pack the archives
        run: |
          for dir in target/built/*; do
            set -- "$@" "${dir##*/}=$dir"
          done
          scripts/release "$@"
      - run: scripts/test-install target/dist/*-linux-gnu.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: target/dist
          if-no-files-found: error

  try:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: windows-2022, unpack: 7z x throng-*-windows-msvc.zip }
          - { runner: macos-15, unpack: tar -xzf throng-*-apple-darwin.tar.gz }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archives
      - run: ${{ matrix.unpack }}
      - name: Make a world, and run the demo with bots
        run: |
          cd throng-*/
          ./throng init den
          ./throng check den
          ./throng test den
          ./throng dev --bots 2 --duration 30s 2>&1 | tee dev.log
          grep -q '| 2 clients |' dev.log

  publish:
    if: github.event_name == 'push'
    needs: try
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archives
      - name: Check that the tag is the program's version
        run: ls throng-"${GITHUB_REF_NAME#v}"-*.zip
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md in any archive." throng-*
