name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # The minimum version, `rust-version` in Cargo.toml.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  all:
    name: Every check and suite
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          # One suite builds the first release from the history.
          fetch-depth: 0
      - name: Allow the user namespaces that keep the suites offline
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: conda create --yes --prefix "$RUNNER_TEMP/mamba" --override-channels --channel conda-forge micromamba python=3.11
      - run: PATH=$RUNNER_TEMP/mamba/bin:$PATH .ci/run

  portable:
    name: Tests on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked
