# Builds the binaries and packages for a version tag. The release stays a draft until each
# platform has installed and run them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  draft:
    name: Draft
    runs-on: ubuntu-latest
    permissions:
      contents: write # creates the release
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag names the crate's version
        run: grep --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes --prerelease="$IS_PRERELEASE"
        env:
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
          GH_TOKEN: ${{ github.token }}

  build:
    name: ${{ matrix.target }}
    needs: draft
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-26-intel, target: x86_64-apple-darwin }
          - { runner: macos-26, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # uploads the archive
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/ckpt-issue${{ matrix.suffix }}
      # The oldest macOS that the binaries run on. `packaging/wheels.py` names it too.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      # Windows then needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup update stable --no-self-update
      - name: Build against glibc 2.28, as a binary needs the glibc that it was built with
        if: runner.os == 'Linux'
        run: |
          docker run --rm \
            --volume "$(rustc +stable --print sysroot):/rust:ro" --volume "$PWD:/source" --workdir /source \
            --env TARGET "quay.io/pypa/manylinux_2_28_$(uname -m)" \
            sh -c 'dnf install --assumeyes valgrind && PATH=/rust/bin:$PATH python3.12 -B packaging/build_linux.py --target "$TARGET"'
      - name: Build
        if: runner.os != 'Linux'
        run: cargo +stable build --locked --release --target "$TARGET"
      - run: .ci/archive "$BINARY" "$TARGET" dist
      - run: gh release upload "$GITHUB_REF_NAME" dist/* --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  pack:
    name: Pack for npm, pip and the shell
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write # uploads the packages
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: gh release download "$GITHUB_REF_NAME" --pattern '*.tar.gz*' --dir archives
        env:
          GH_TOKEN: ${{ github.token }}
      - run: python3 packaging/pack.py --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" archives dist
      - run: gh release upload "$GITHUB_REF_NAME" dist/* --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  try:
    name: Install on ${{ matrix.runner }}
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-26-intel, macos-26, windows-2025]
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: write # only a token that can write sees a draft
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: gh release download "$GITHUB_REF_NAME" --dir dist
        env:
          GH_TOKEN: ${{ github.token }}
      - run: packaging/try.sh dist

  publish:
    name: Publish
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write # publishes the release
    steps:
      - run: gh release edit "$GITHUB_REF_NAME" --draft=false --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
