#!/usr/bin/env bash
# archive.sh PROGRAMS DESTINATION: packs the two programs in PROGRAMS as this machine's archive of a release.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

prefix=$stage/git-stdd
mkdir -p "$prefix/bin" "$prefix/share/git-stdd" "$2"
cp "$1/git-stdd" "$1/git-damascus" "$prefix/bin"
cp "$top/LICENSE" "$top/ci/stdd.sh" "$top/docs/stdd.schema.json" "$prefix/share/git-stdd"
"$prefix/bin/git-stdd" install-help --prefix "$prefix" >/dev/null
COPYFILE_DISABLE=1 tar -czf "$2/git-stdd-$(uname -s)-$(uname -m).tar.gz" -C "$stage" git-stdd
