#!/usr/bin/env bash
# Installs the pinned test runners into .tools/, then runs every test. Arguments go to the harness.
# With --hosts first, it runs tests/hosts instead: the real agent clients, against a scripted model.
# That needs Linux, to cut them off from the network.
# GIT_STDD_BIN then names a binary to test in place of the debug build.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1-} == --hosts ]]; then
  shift
  tests/tools/install.sh --hosts
  if [[ -z ${GIT_STDD_BIN-} ]]; then
    cargo build --locked --bin git-stdd
    export GIT_STDD_BIN=${CARGO_TARGET_DIR:-target}/debug/git-stdd
  fi
  isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-root-user)
  exec "${isolate[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
    .tools/python/bin/python -B -m pytest -p no:cacheprovider tests/hosts "$@"
fi

tests/tools/install.sh
# Scratch repositories are much quicker in memory. It needs 2 GiB of room, and must allow programs to run.
if [[ -z ${TMPDIR-} && -d /dev/shm ]] && scratch=$(mktemp -d /dev/shm/git-stdd-tests.XXXXXX 2>/dev/null); then
  trap 'rm -rf "$scratch"' EXIT
  # One test runs as another user.
  chmod 755 "$scratch"
  install -m 755 /dev/null "$scratch/probe"
  room=$(df -Pk "$scratch" | awk 'NR == 2 { print $4 }')
  if [[ -x $scratch/probe ]] && ((room > 2 << 20)); then
    export TMPDIR=$scratch
  fi
fi
# Many tests wait for a lock or a time limit, so one thread for each core would leave the cores idle.
export RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(getconf _NPROCESSORS_ONLN)))}
# One test of detection looks for Go. The end-to-end tests set a path of their own.
export PATH=$PATH:$PWD/.tools/conda/bin
cargo test --locked -- --include-ignored "$@"
