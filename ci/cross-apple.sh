#!/usr/bin/env bash
# On Linux, lints the code and its tests for Apple Arm, and compiles and links both programs for it.
# Apple's SDK is not at hand, so its frameworks are empty stubs: the programs check the build and are not fit to ship.
set -euo pipefail
cd "$(dirname "$0")/.."
target=aarch64-apple-darwin

tests/tools/install.sh --apple
export PATH=$PWD/.tools/apple/bin:$PWD/.tools/zig/bin:$PATH
export CARGO_TARGET_DIR=$PWD/target/apple CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
export ZIG_GLOBAL_CACHE_DIR=$CARGO_TARGET_DIR/zig CARGO_ZIGBUILD_CACHE_DIR=$CARGO_TARGET_DIR/zigbuild

stubs=$CARGO_TARGET_DIR/stubs
for name in CoreFoundation Security; do
  mkdir -p "$stubs/$name.framework"
  printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' 'targets: [ arm64-macos ]' \
    "install-name: '/System/Library/Frameworks/$name.framework/Versions/A/$name'" '...' \
    >"$stubs/$name.framework/$name.tbd"
done
flags=(-L "framework=$stubs" -Clink-arg=-undefined -Clink-arg=dynamic_lookup)
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}")
export CARGO_ENCODED_RUSTFLAGS

cargo-zigbuild clippy --locked --target $target --all-targets -- -D warnings
cargo-zigbuild zigbuild --locked --target $target --bins
for program in git-stdd git-damascus; do
  # These are the first bytes of a 64-bit Mach-O file for Arm.
  [[ $(od -An -tx1 -N8 "$CARGO_TARGET_DIR/$target/debug/$program" | tr -d ' ') == cffaedfe0c000001 ]]
done
