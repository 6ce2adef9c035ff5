name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        steps: [quick, slow, answer_release]
    runs-on: ubuntu-24.04
    # The slow steps include the tests on software Vulkan drivers.
    timeout-minutes: 120
    container:
      # The oldest Rust that Cargo.toml allows.
      image: rust:1.95-bookworm
      # One step takes the network away with unshare.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v5
        with:
          # The checks of compatibility read the release from the history.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - name: Add what the image lacks
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          apt-get update -qq
          apt-get install -qq -y python3-venv
      - run: .ci/run ${{ matrix.steps }}

  native:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable
      - run: cargo test --locked --workspace
      - run: target/debug/llm-cli doctor

  release-cli:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    needs: [check, native]
    strategy:
      fail-fast: false
      matrix:
        # An older Ubuntu links against an older glibc, which more machines have.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: ubuntu-22.04, target: armv7-unknown-linux-gnueabihf }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      TARGET: ${{ matrix.target }}
      CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_LINKER: arm-linux-gnueabihf-gcc
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable && rustup default stable && rustup target add "$TARGET"
      - if: startsWith(matrix.target, 'armv7')
        run: sudo apt-get update -qq && sudo apt-get install -qq -y gcc-arm-linux-gnueabihf
      - run: cargo build --locked --release --target "$TARGET"
      - name: Pack it with its licences
        run: |
          tar -czf "llm-cli-$TARGET.tar.gz" README.md LICENSE-APACHE LICENSE-MIT \
            -C "target/$TARGET/release" llm-cli${{ matrix.suffix }}
      - uses: actions/upload-artifact@v4
        with:
          name: llm-cli-${{ matrix.target }}
          path: llm-cli-*.tar.gz
          if-no-files-found: error

  release-libraries:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    needs: [check, native]
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: cargo package --locked --workspace --exclude siskin-fuzz --exclude siskin-android
      - run: cargo xtask c && cargo xtask c aarch64 && cargo xtask c armv7
      - run: cargo xtask python
      - run: cargo xtask android && cargo xtask android --full
      # An artifact keeps neither links nor modes, so the files go into archives.
      - name: Pack them
        run: |
          tar -czf siskin-c-x86_64-unknown-linux-gnu.tar.gz -C target c
          for triple in aarch64-unknown-linux-gnu armv7-unknown-linux-gnueabihf; do
            tar -czf "siskin-c-$triple.tar.gz" -C "target/$triple" c
          done
          tar -czf llm-cli-android.tar.gz LICENSE-APACHE LICENSE-MIT \
            -C target/android arm64-v8a/llm-cli armeabi-v7a/llm-cli x86_64/llm-cli
      - uses: actions/upload-artifact@v4
        with:
          name: libraries
          path: |
            *.tar.gz
            target/android/siskin.aar
            target/android-full/siskin-full.aar
            target/wheels/*.whl
            target/package/siskin-*.crate
          if-no-files-found: error
