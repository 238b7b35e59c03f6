# shellcheck shell=bash
# Installs the outside tools that suites need. Source it, then ask for each one:
#
#   need_conda gitea=1.25.5
#   need_node
#   need_npm emulate@0.12.2      # its files are in "$(npm_dir emulate@0.12.2)"
#   need_pypi ruff==0.17.8
#   need_debian hyperfine
#
# Each call puts the tool's programs on PATH, or fails. Every version has a folder of its
# own under CKPT_CI_TOOLS, so a second run installs nothing and the system stays as it was.

export CKPT_CI_TOOLS=${CKPT_CI_TOOLS:-$HOME/.cache/ckpt-issue-ci}

# tool_dir KIND SPEC: prints the folder for that package.
tool_dir() {
  printf '%s/%s/%s\n' "$CKPT_CI_TOOLS" "$1" "${2//[^A-Za-z0-9._]/-}"
}

# install_once KIND SPEC: runs `install_KIND DIR SPEC` unless an earlier run finished it.
install_once() {
  local dir
  dir=$(tool_dir "$1" "$2")
  if [[ $1 != debian && ! $2 =~ [=@][0-9] ]]; then
    echo "error: $2 has no pinned version" >&2
    return 1
  fi
  mkdir -p "${dir%/*}"
  (
    # Suites may run side by side.
    flock 9
    [[ -e $dir/.installed ]] && exit
    echo "installing $2 ($1)" >&2
    rm -rf "$dir"
    if ! "install_$1" "$dir" "$2" >"$dir.log" 2>&1 9>&-; then
      cat "$dir.log" >&2
      echo "error: could not install $2 ($1)" >&2
      exit 1
    fi
    touch "$dir/.installed"
  ) 9>"$dir.lock"
}

install_conda() {
  local packages
  read -ra packages <<<"$2"
  micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${packages[@]}"
}

install_crate() {
  cargo install --locked --no-default-features --root "$1" "$2"
}

install_npm() {
  mkdir "$1" && npm install --prefix "$1" --no-audit --no-fund "$2"
}

install_pypi() {
  python3 -m venv "$1" && "$1/bin/pip" install --disable-pip-version-check "$2"
}

# Unpacks the package and the dependencies that this system lacks, which needs no root.
install_debian() {
  local apt=(apt-get -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o Debug::NoLocking=1)
  local deb
  mkdir -p "$1/lists/partial" "$1/cache/archives/partial" &&
    "${apt[@]}" update &&
    "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "$2" || return
  for deb in "$1"/cache/archives/*.deb; do
    dpkg --extract "$deb" "$1" || return
  done
  rm -rf "$1/lists" "$1/cache"
}

# need_conda NAME=VERSION...: packages that are named together share a folder.
need_conda() {
  install_once conda "$*" && PATH=$(tool_dir conda "$*")/bin:$PATH
}

# need_crate NAME@VERSION: builds it, without its optional features.
need_crate() {
  install_once crate "$1" && PATH=$(tool_dir crate "$1")/bin:$PATH
}

need_node() {
  need_conda nodejs=24.16.0
}

# need_npm NAME@VERSION: also puts Node on PATH.
need_npm() {
  need_node && install_once npm "$1" && PATH=$(tool_dir npm "$1")/node_modules/.bin:$PATH
}

# npm_dir NAME@VERSION: prints the folder that holds the package's files.
npm_dir() {
  printf '%s/node_modules/%s\n' "$(tool_dir npm "$1")" "${1%@*}"
}

# need_pypi NAME==VERSION: its `python3`, which can import it, comes first on PATH too.
need_pypi() {
  install_once pypi "$1" && PATH=$(tool_dir pypi "$1")/bin:$PATH
}

# need_debian NAME: the Debian release pins the version.
need_debian() {
  local dir libs
  install_once debian "$1" || return
  dir=$(tool_dir debian "$1")
  PATH=$dir/usr/bin:$dir/usr/sbin:$dir/bin:$dir/sbin:$PATH
  for libs in "$dir"/{usr/,}lib/*-linux-gnu; do
    if [[ -d $libs ]]; then
      export LD_LIBRARY_PATH=$libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    fi
  done
}
