#!/usr/bin/env bash
# Installs the pinned test runners into .tools/, then runs every test. Arguments go to the harness.
set -euo pipefail
cd "$(dirname "$0")/.."
tests/tools/install.sh
cargo test --locked -- --include-ignored "$@"
