#!/bin/sh
# Installs the ckpt-issue binary of one release, after checking its checksum.
# It writes that one file, and changes no shell profile.
set -eu

# `packaging/pack.py` fills in these two for each release.
version=''
releases=''

# The Action builds from source after this exit code, and after no other.
UNAVAILABLE=3
FROM_SOURCE="build it from source with \`cargo install\`; see docs/install.md"

usage() {
  cat <<'END'
Usage: sh install.sh [OPTIONS]

  --to FOLDER        where the binary goes [default: ~/.local/bin]
  --version VERSION  the release to install [default: the one this script came with]
  --from PLACE       a URL or a folder that holds the release's files
  --sha256 HASH      the archive's checksum [default: the one published beside it]

Exit codes: 0 installed, 1 failed, 2 bad usage, 3 no binary could be had for this machine.
END
}

# fail CODE CAUSE FIX
fail() {
  printf 'error: %s\nhint: %s\n' "$2" "$3" >&2
  exit "$1"
}

read_options() {
  folder=${HOME:+$HOME/.local/bin} from='' expected=''
  while [ $# -gt 0 ]; do
    case $1 in
      --to) folder=${2:-} ;;
      --version) version=${2:-} ;;
      --from) from=${2:-} ;;
      --sha256) expected=${2:-} ;;
      -h | --help) usage && exit ;;
      *) fail 2 "unknown option $1" "run it with --help" ;;
    esac
    [ -n "${2:-}" ] || fail 2 "$1 needs a value" "run it with --help"
    shift 2
  done
  version=${version#v}
  from=${from:-${releases:+$releases/v$version}}
  [ -n "$folder" ] || fail 2 "HOME is not set" "name a folder with --to"
  if [ -z "$version" ] || [ -z "$from" ]; then
    fail 2 "this copy of the installer belongs to no release" "give --version and --from"
  fi
  # The work happens in another folder.
  case $folder in /* | ?:*) ;; *) folder=$PWD/$folder ;; esac
  case $from in /* | ?:* | *://*) ;; *) from=$PWD/$from ;; esac
}

choose_target() {
  platform="$(uname -s) $(uname -m)" program=ckpt-issue
  case $platform in
    "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
    "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
    "Darwin x86_64") target=x86_64-apple-darwin ;;
    "Darwin arm64") target=aarch64-apple-darwin ;;
    MINGW*" x86_64" | MSYS*" x86_64") target=x86_64-pc-windows-msvc program=ckpt-issue.exe ;;
    *) fail $UNAVAILABLE "there is no binary for $platform" "$FROM_SOURCE" ;;
  esac
  if [ "${platform% *}" = Linux ] && ! getconf GNU_LIBC_VERSION >/dev/null 2>&1; then
    fail $UNAVAILABLE "the Linux binary needs glibc, and this system has another C library, such as musl" "$FROM_SOURCE"
  fi
}

# fetch FILE CODE FIX: brings one of the release's files here, or exits with CODE.
# FIX is the advice for a file that does not exist.
fetch() {
  case $from in
    *://*) download "$@" ;;
    *) cp "$from/$1" . || fail "$2" "could not read $from/$1" "$3" ;;
  esac
}

download() {
  command -v curl >/dev/null ||
    fail "$2" "curl is missing" "install curl, or download $1 yourself and name its folder with --from"
  status=0
  # A redirect may not lead from HTTPS to plain HTTP.
  curl --fail --silent --show-error --location --proto-redir "=https,${from%%:*}" \
    --retry 2 --connect-timeout 30 --speed-limit 1 --speed-time 60 \
    --output "$1" --url "$from/$1" || status=$?
  case $status in
    0) ;;
    18) fail "$2" "the download of $1 was cut short" "run the installer again" ;;
    22) fail "$2" "the server did not give $from/$1" "$3" ;;
    *) fail "$2" "could not download $from/$1" "check the network and the address, then run the installer again" ;;
  esac
}

check_checksum() {
  if [ -z "$expected" ]; then
    fetch "$1.sha256" 1 "nothing is installed without a checksum: give it with --sha256"
    expected=$(cut -d' ' -f1 "$1.sha256")
  fi
  if command -v sha256sum >/dev/null; then
    actual=$(sha256sum <"$1")
  elif command -v shasum >/dev/null; then
    actual=$(shasum -a 256 <"$1")
  else
    fail 1 "neither sha256sum nor shasum is here to check the download" "install one of them"
  fi
  [ "${actual%% *}" = "$(printf %s "$expected" | tr A-F a-f)" ] ||
    fail 1 "$1 does not match its checksum" "run the installer again; if this repeats, the file or its checksum was changed, so do not use it"
}

report() {
  printf 'Installed %s as %s\n' "$installed" "$folder/$program"
  found=$(command -v "$program") || found=''
  # shellcheck disable=SC3013 # POSIX has had -ef since 2024, and every shell for much longer
  if [ -z "$found" ]; then
    printf '%s is not on PATH. Add it in your shell'\''s profile.\n' "$folder"
  elif ! [ "$found" -ef "$folder/$program" ]; then
    printf 'PATH leads to another copy, %s. Remove that, or put %s before it.\n' "$found" "$folder"
  fi
}

main() {
  read_options "$@"
  choose_target
  name=ckpt-issue-v$version-$target

  # Beside its final place, the binary can be tried even if /tmp allows no programs, and one
  # rename replaces an older copy that a hook may be running.
  if ! mkdir -p "$folder" || ! stage=$(mktemp -d "$folder/.ckpt-issue.XXXXXX"); then
    fail 1 "could not write in $folder" "name another folder with --to"
  fi
  trap 'cd / && rm -rf "$stage"' EXIT
  trap 'exit 1' HUP INT TERM
  cd "$stage"

  fetch "$name.tar.gz" $UNAVAILABLE "check that release $version exists, and the place given with --from"
  check_checksum "$name.tar.gz"
  tar -xzof "$name.tar.gz" "$name/$program" ||
    fail 1 "could not unpack $program from $name.tar.gz" "check the free space in $folder, and that the file is a release's archive"
  installed=$("./$name/$program" --version) ||
    fail $UNAVAILABLE "the binary does not start here; the system may be too old for it" "$FROM_SOURCE"
  mv -f "$name/$program" "$folder/" ||
    fail 1 "could not replace $folder/$program" "remove it, or name another folder with --to"
  report
}

# If this script arrives cut short, the braces are not closed and nothing runs.
{ main "$@"; }
