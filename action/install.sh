#!/usr/bin/env bash
# Gives the Action its binary: the one named, else this version's release, else a build of
# the Action's own checkout. A download that fails its checksum ends the run.
set -euo pipefail

# The installer's exit code when no release can be had, or none runs here.
UNAVAILABLE=3

fail() {
  echo "::error title=ckpt-issue::$1"
  exit 1
}

use() {
  echo "binary=$1" >>"$GITHUB_OUTPUT"
  exit 0
}

if [[ -n $BINARY ]]; then
  [[ -f $BINARY && -x $BINARY ]] || fail "the input 'binary' names no executable file"
  use "$(cd "$(dirname "$BINARY")" && pwd)/$(basename "$BINARY")"
fi

cd "$(mktemp -d "$RUNNER_TEMP/ckpt-issue.XXXXXX")"
program=ckpt-issue
[[ $RUNNER_OS != Windows ]] || program+=.exe
version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
# An action used by its path has no repository, and so no releases.
releases=${RELEASES_URL:-${ACTION_REPOSITORY:+$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download}}

if [[ -n $releases ]]; then
  status=0
  sh "$GITHUB_ACTION_PATH/packaging/install.sh" --to . --version "$version" \
    --from "$releases/v$version" ${SHA256:+--sha256 "$SHA256"} >/dev/null 2>errors || status=$?
  ((status != 0)) || use "$PWD/$program"
  # Its hints name options that a workflow cannot give.
  sed '/^hint: /d' errors
  ((status == UNAVAILABLE)) || fail "$(sed -n 's/^error: //p' errors)"
fi

echo "No release of version $version runs here, so it is built from source."
command -v cargo >/dev/null || fail "cargo is missing: install Rust first, or set the input 'binary'"
cargo install --locked --quiet --path "$GITHUB_ACTION_PATH" --root . --target-dir target
use "$PWD/bin/$program"
