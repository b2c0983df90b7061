#!/usr/bin/env bash
# Fails if the build reads a file that `cargo package` leaves out. Cargo's own check would build everything again,
# and would not notice a file missing from an embedded folder.
set -euo pipefail
cd "$(dirname "$0")/.."

# With --tests the dependencies get the features that `cargo test` gave them, so its build is reused.
cargo build --quiet --locked --bins --tests
packed=$(cargo package --quiet --locked --allow-dirty --list)
for program in git-stdd git-damascus; do
  # shellcheck disable=SC2162 # Cargo writes a space in a path with a backslash.
  read -a inputs <"${CARGO_TARGET_DIR:-target}/debug/$program.d"
  files=$(realpath --relative-to=. "${inputs[@]:1}")
  grep -qx "src/bin/$program.rs" <<<"$files"
  while read -r file; do
    [[ -d $file ]] || grep -Fqx "$file" <<<"$packed" || {
      echo "the package lacks $file; add it to \`include\` in Cargo.toml" >&2
      exit 1
    }
  done <<<"$files"
done
