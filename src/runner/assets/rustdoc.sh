#!/bin/sh
# Stands in for rustdoc, so that it keeps the doctests' programs, and then starts each of them through the launcher.
# On macOS the shell has dropped the variables of the dynamic linker.
eval "${GIT_STDD_RESTORE-}"
stdd_home=${0%/*}
stdd_launcher=$stdd_home/git-stdd-launch

if [ -n "${GIT_STDD_DOCTESTS:-}" ]; then
  # Rustdoc has called us to run a program.
  if [ "$GIT_STDD_DOCTESTS" = stable ]; then unset RUSTC_BOOTSTRAP; fi
  case $#:${1:-} in
    # The program of the merged doctests calls us again for each of them.
    1:*/merged_doctest_*/rust_out) GIT_STDD_MERGED=$1 RUSTDOC_DOCTEST_BIN_PATH=$0 exec "$1" ;;
    0:) set -- "$GIT_STDD_MERGED" ;;
  esac
  unset GIT_STDD_DOCTESTS GIT_STDD_MERGED
  exec "$stdd_launcher" "$@"
fi

for stdd_word; do
  shift
  if [ "$stdd_word" = "$stdd_launcher" ]; then
    if [ -n "${RUSTC_BOOTSTRAP:-}" ]; then GIT_STDD_DOCTESTS=unstable; else GIT_STDD_DOCTESTS=stable; fi
    export GIT_STDD_DOCTESTS RUSTC_BOOTSTRAP=1
    set -- "$@" "$0" -Zunstable-options --persist-doctests "$stdd_home/doctests-$$" -Cstrip=debuginfo
  else
    set -- "$@" "$stdd_word"
  fi
done
exec "$GIT_STDD_RUSTDOC" "$@"
