#!/usr/bin/env bash
# Installs a release's files in each of the three ways, into a scratch folder, and has each
# install save and recall. The release workflow runs this on every platform before it publishes.
#
#   packaging/try.sh FOLDER
set -euo pipefail
files=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'cd / && rm -rf "$scratch"' EXIT
cd "$scratch"
export HOME=$scratch CKPT_ISSUE_KEYRING=0

sh "$files/install.sh" --from "$files" --to shell

python3 -m venv wheel
# On Windows, Python's commands are in `Scripts`, and npm's in the prefix itself.
PATH=$scratch/wheel/bin:$scratch/wheel/Scripts:$PATH python -m pip install \
  --disable-pip-version-check --no-index --find-links "$files" ckpt-issue

platform=$(node --print 'process.platform + "-" + process.arch')
npm install --global --prefix "$scratch/npm" --offline --ignore-scripts \
  "$files"/ckpt-issue-[0-9]*.tgz "$files/ckpt-issue-$platform"-*.tgz

for way in shell wheel npm; do
  program=$(PATH=$scratch/$way:$scratch/$way/bin:$scratch/$way/Scripts command -v ckpt-issue)
  git init --quiet "$way-project"
  "$program" -C "$way-project" --session trial save "Try the $way install"
  "$program" -C "$way-project" --session trial recall | grep "Try the $way install"
  echo "The $way install saves and recalls."
done
